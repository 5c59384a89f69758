// Initialisation, handles, and what NVML says about the system.
#include "api/nvml/library.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "core/capability.h"
#include "core/immortal.h"
#include "core/inventory.h"
#include "devices/catalogue.h"

namespace pobi::nvml {
namespace {

// Programs compare this to learn what the driver offers. It is the release series that goes with CUDA 13.0.
constexpr char kDriverVersion[] = "580.00";

constexpr uintptr_t kFirstHandle = uintptr_t{1} << 43;

struct State {
  std::mutex mutex;
  unsigned initialisations = 0;
  std::shared_ptr<const Machine> machine;
};

}  // namespace

std::shared_ptr<const Machine> machine() {
  State& state = immortal<State>();
  std::lock_guard lock(state.mutex);
  require(state.initialisations > 0, Status::kNotInitialized);
  return state.machine;
}

nvmlDevice_t handle_of(unsigned index) {
  require(index < machine()->devices.size());
  return reinterpret_cast<nvmlDevice_t>(kFirstHandle + index);
}

unsigned index_of(nvmlDevice_t device) {
  const uintptr_t index = reinterpret_cast<uintptr_t>(device) - kFirstHandle;
  require(index < machine()->devices.size());
  return index;
}

DeviceInfo info_of(nvmlDevice_t device) { return machine()->devices.at(index_of(device)); }

void write_text(char* buffer, unsigned size, const std::string& text) {
  require(buffer != nullptr);
  refuse_unless(text.size() < size, NVML_ERROR_INSUFFICIENT_SIZE);
  std::memcpy(buffer, text.c_str(), text.size() + 1);
}

void refuse_absent(void* device) {
  index_of(static_cast<nvmlDevice_t>(device));
  throw Error(Status::kNotSupported);
}

void nvmlInit() {
  State& state = immortal<State>();
  std::lock_guard lock(state.mutex);
  if (state.initialisations == 0) {
    state.machine = std::make_shared<Machine>(Machine{present_devices(), chosen_capability()});
  }
  ++state.initialisations;
}

void nvmlInitWithFlags(unsigned flags) {
  require((flags & ~(NVML_INIT_FLAG_NO_GPUS | NVML_INIT_FLAG_NO_ATTACH)) == 0);
  nvmlInit();
}

void nvmlShutdown() {
  State& state = immortal<State>();
  std::lock_guard lock(state.mutex);
  require(state.initialisations > 0, Status::kNotInitialized);
  --state.initialisations;
}

const char* nvmlErrorString(nvmlReturn_t code) {
  const ErrorText* error = find_error(nvml_errors(), code);
  return error ? error->description : "Unknown Error";
}

void nvmlSystemGetDriverVersion(char* text, unsigned size) { write_text(text, size, kDriverVersion); }

void nvmlSystemGetNVMLVersion(char* text, unsigned size) {
  write_text(text, size, std::to_string(NVML_API_VERSION) + "." + kDriverVersion);
}

void nvmlSystemGetCudaDriverVersion(int* version) { *version = CUDA_VERSION; }

// This one is cut to fit.
void nvmlSystemGetProcessName(unsigned process, char* name, unsigned size) {
  require(name && size > 0);
  const ssize_t length = readlink(("/proc/" + std::to_string(process) + "/exe").c_str(), name, size);
  refuse_unless(length >= 0, errno == EACCES ? NVML_ERROR_NO_PERMISSION : NVML_ERROR_NOT_FOUND);
  name[std::min<size_t>(length, size - 1)] = '\0';
}

void nvmlUnitGetCount(unsigned* count) { *count = 0; }

}  // namespace pobi::nvml
