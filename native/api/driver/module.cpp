// Loading code as modules and as libraries.
#include "core/module.h"

#include <algorithm>

#include "api/driver/jit_options.h"
#include "api/face.h"
#include "api/files.h"

namespace pobi::driver {
namespace {

std::shared_ptr<jit::ModuleCode> read_code(const char* path) {
  return jit::ModuleCode::from_bytes(read_file(path), path);
}

void load_module(CUmodule* handle, std::shared_ptr<jit::ModuleCode> code) {
  store_handle(handle, Module::load(std::make_shared<Library>(std::move(code)), current_context())->handle);
}

void load_library(CUlibrary* handle, std::shared_ptr<jit::ModuleCode> code) {
  auto library = std::make_shared<Library>(std::move(code));
  library->index();
  library->handle = handles<Library>().add(library);
  store_handle(handle, library->handle);
}

std::shared_ptr<Module> find_module(CUmodule handle) { return handles<Module>().get(handle); }
std::shared_ptr<Library> find_library(CUlibrary handle) { return handles<Library>().get(handle); }

void store_symbol(CUdeviceptr* address, size_t* size, Symbol symbol) {
  if (address) *address = to_address(symbol.address);
  if (size) *size = symbol.size;
}

}  // namespace

void cuModuleLoad(CUmodule* module, const char* path) { load_module(module, read_code(path)); }
void cuModuleLoadData(CUmodule* module, const void* image) {
  load_module(module, jit::ModuleCode::copy(image));
}

void cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                        void** values) {
  JitOptions(count, options, values).log([&] { cuModuleLoadData(module, image); });
}

void cuModuleUnload(CUmodule module) { find_module(module)->unload(); }
void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { *mode = CU_MODULE_LAZY_LOADING; }

void cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  store_handle(function, find_module(module)->function(name)->handle);
}

void cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  *count = find_module(module)->index.kernels.size();
}

void cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule handle) {
  std::shared_ptr<Module> module = find_module(handle);
  require(functions || count == 0);
  for (size_t position = 0; position < std::min<size_t>(count, module->index.kernels.size()); ++position) {
    store_handle(functions + position, module->function(module->index.kernels[position].name)->handle);
  }
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule module, const char* name) {
  store_symbol(address, size, find_module(module)->symbol(name));
}

void cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* options, void** values,
                       unsigned count, CUlibraryOption*, void**, unsigned) {
  JitOptions(count, options, values).log([&] { load_library(library, jit::ModuleCode::copy(image)); });
}

void cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* options, void** values,
                           unsigned count, CUlibraryOption*, void**, unsigned) {
  JitOptions(count, options, values).log([&] { load_library(library, read_code(path)); });
}

void cuLibraryUnload(CUlibrary library) { handles<Library>().remove(library)->unload(); }

void cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  std::shared_ptr<Library> library = find_library(handle);
  require(library->find_kernel(name) != nullptr, Status::kNotFound);
  store_handle(kernel, library->kernel_handle(name));
}

void cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  *count = find_library(library)->index().kernels.size();
}

void cuLibraryEnumerateKernels(CUkernel* kernels, unsigned count, CUlibrary handle) {
  std::shared_ptr<Library> library = find_library(handle);
  const auto& interfaces = library->index().kernels;
  require(kernels || count == 0);
  for (size_t position = 0; position < std::min<size_t>(count, interfaces.size()); ++position) {
    store_handle(kernels + position, library->kernel_handle(interfaces[position].name));
  }
}

void cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  store_handle(module, find_library(library)->module(current_context())->handle);
}

void cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  store_symbol(address, size, find_library(library)->module(current_context())->symbol(name));
}

void cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  const jit::Variable* variable = find_library(library)->find_variable(name);
  require(variable && variable->managed, Status::kNotFound);
  cuLibraryGetGlobal(address, size, library, name);
}

}  // namespace pobi::driver
