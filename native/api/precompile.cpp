#include "api/precompile.h"

#include <exception>

#include "jit/client.h"

namespace pobi {
namespace {

using jit::ModuleCode;
using jit::Shape;

using OpenModule = std::shared_ptr<ModuleCode>;

template <class Step>
void reporting_errors(OnError on_error, Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    on_error(error.what());
  }
}

}  // namespace

void* pobi_precompile_open(const char* image, size_t size, const char* origin, uint32_t capability,
                           OnKernel on_kernel, OnError on_error) {
  OpenModule* result = nullptr;
  reporting_errors(on_error, [&] {
    OpenModule module = ModuleCode::from_bytes(std::string(image, size), origin);
    for (const auto& kernel : module->index(capability).kernels) {
      on_kernel(kernel.name.c_str(), kernel.max_threads, kernel.required_block.data());
    }
    result = new OpenModule(std::move(module));
  });
  return result;
}

void pobi_precompile_attributes(void* module, const char* kernel, OnError on_error) {
  reporting_errors(on_error, [&] { (*static_cast<OpenModule*>(module))->attributes(kernel); });
}

void pobi_precompile_image(void* module, const char* kernel, const uint32_t* block, OnError on_error) {
  std::optional<Shape> shape;
  if (block) shape = Shape{block[0], block[1], block[2]};
  reporting_errors(on_error, [&] { (*static_cast<OpenModule*>(module))->cpu_image(kernel, shape); });
}

void pobi_precompile_close(void* module) { delete static_cast<OpenModule*>(module); }

}  // namespace pobi
