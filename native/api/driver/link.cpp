// Linking at run time.
#include "jit/link.h"

#include "api/driver/jit_options.h"
#include "api/face.h"
#include "api/files.h"

namespace pobi::driver {
namespace {

struct LinkState {
  explicit LinkState(JitOptions options) : options(options), link(platform().capability) {}

  std::mutex mutex;
  JitOptions options;
  jit::Link link;
  std::deque<std::string> images;  // each stays valid until the state is destroyed
};

// The bytes say what an input is, so its stated type is only checked.
void add_input(CUlinkState handle, CUjitInputType type, std::string bytes, const char* name, JitOptions own) {
  require(static_cast<unsigned>(type) < CU_JIT_NUM_INPUT_TYPES);
  auto state = handles<LinkState>().get(handle);
  std::lock_guard lock(state->mutex);
  state->options.log([&] { own.log([&] { state->link.add(std::move(bytes), name ? name : ""); }); });
}

}  // namespace

void cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* handle) {
  current_context();
  auto state = std::make_shared<LinkState>(JitOptions(count, options, values));
  store_handle(handle, handles<LinkState>().add(std::move(state)));
}

void cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void* data, size_t size, const char* name,
                      unsigned count, CUjit_option* options, void** values) {
  require(data && size > 0);
  add_input(handle, type, std::string(static_cast<char*>(data), size), name,
            JitOptions(count, options, values));
}

void cuLinkAddFile_v2(CUlinkState handle, CUjitInputType type, const char* path, unsigned count,
                      CUjit_option* options, void** values) {
  add_input(handle, type, read_file(path), path, JitOptions(count, options, values));
}

void cuLinkComplete(CUlinkState handle, void** image, size_t* size) {
  auto state = handles<LinkState>().get(handle);
  std::lock_guard lock(state->mutex);
  state->options.log([&] { state->images.push_back(state->link.complete()); });
  *image = state->images.back().data();
  if (size) *size = state->images.back().size();
}

void cuLinkDestroy(CUlinkState handle) { handles<LinkState>().remove(handle); }

}  // namespace pobi::driver
