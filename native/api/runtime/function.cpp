// Launching kernels, and asking about them.
#include <algorithm>
#include <cstddef>

#include "api/runtime/registry.h"
#include "core/thread_state.h"

namespace pobi::runtime {
namespace {

static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute) &&
              offsetof(cudaLaunchAttribute, val) == offsetof(CUlaunchAttribute, value));

// The driver takes 32 bits. A larger size must still be refused, not wrap around.
unsigned saturate(size_t size) { return std::min<size_t>(size, UINT32_MAX); }

// The driver launches on the stream's device, where the runtime insists on the current one.
cudaStream_t on_current_device(cudaStream_t stream) {
  if (stream)
    require(find_stream(stream)->context.ordinal == bound_context().ordinal, Status::kInvalidHandle);
  return stream;
}

int attribute_of(CUfunction kernel, CUfunction_attribute attribute) {
  int value;
  driver::cuFuncGetAttribute(&value, attribute, kernel);
  return value;
}

}  // namespace

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_size, cudaStream_t stream) {
  this_thread().configurations.push_back(
      {{{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_size}, stream});
  return 0;
}

void __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_size, void* stream) {
  std::vector<CallConfiguration>& configurations = this_thread().configurations;
  require(!configurations.empty(), Status::kMissingConfiguration);
  const Geometry& geometry = configurations.back().geometry;
  *grid = dim3(geometry.grid[0], geometry.grid[1], geometry.grid[2]);
  *block = dim3(geometry.block[0], geometry.block[1], geometry.block[2]);
  *shared_size = geometry.dynamic_shared_size;
  *static_cast<void**>(stream) = configurations.back().stream;
  configurations.pop_back();
}

void cudaGetKernel(cudaKernel_t* kernel, const void* function) { store_handle(kernel, kernel_of(function)); }
void __cudaGetKernel(cudaKernel_t* kernel, const void* function) { cudaGetKernel(kernel, function); }

void cudaGetFuncBySymbol(cudaFunction_t* handle, const void* function) {
  store_handle(handle, find_function(kernel_of(function), current_context())->handle);
}

void __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared_size,
                        cudaStream_t stream) {
  require(kernel != nullptr, Status::kInvalidDeviceFunction);
  driver::cuLaunchKernel(recast(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                         saturate(shared_size), on_current_device(stream), arguments, nullptr);
}

void cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_size,
                      cudaStream_t stream) {
  __cudaLaunchKernel(recast(kernel_of(function)), grid, block, arguments, shared_size, stream);
}

void cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                 size_t shared_size, cudaStream_t stream) {
  driver::cuLaunchCooperativeKernel(kernel_of(function), grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                    saturate(shared_size), on_current_device(stream), arguments);
}

void cudaLaunchKernelExC(const cudaLaunchConfig_t* given, const void* function, void** arguments) {
  const dim3& grid = given->gridDim;
  const dim3& block = given->blockDim;
  CUlaunchConfig config{grid.x,
                        grid.y,
                        grid.z,
                        block.x,
                        block.y,
                        block.z,
                        saturate(given->dynamicSmemBytes),
                        on_current_device(given->stream),
                        recast(given->attrs),
                        given->numAttrs};
  driver::cuLaunchKernelEx(&config, kernel_of(function), arguments, nullptr);
}

void cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  CUfunction kernel = kernel_of(function);
  cudaFuncAttributes found{};
  found.sharedSizeBytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  found.constSizeBytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  found.localSizeBytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  found.maxThreadsPerBlock = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  found.numRegs = attribute_of(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS);
  found.ptxVersion = attribute_of(kernel, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  found.binaryVersion = attribute_of(kernel, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  found.maxDynamicSharedSizeBytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  found.preferredShmemCarveout = attribute_of(kernel, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  *attributes = found;
}

void cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  driver::cuFuncSetAttribute(kernel_of(function), recast(attribute), value);
}

void cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value,
                                     int device) {
  driver::cuKernelSetAttribute(recast(attribute), value, kernel, device);
}

void cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  driver::cuFuncSetCacheConfig(kernel_of(function), recast(preference));
}

void cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig width) {
  driver::cuFuncSetSharedMemConfig(kernel_of(function), recast(width));
}

void cudaFuncGetName(const char** name, const void* function) {
  driver::cuFuncGetName(name, kernel_of(function));
}

void cudaFuncGetParamInfo(const void* function, size_t position, size_t* offset, size_t* size) {
  driver::cuFuncGetParamInfo(kernel_of(function), position, offset, size);
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                            size_t shared_size, unsigned flags) {
  driver::cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel_of(function), threads,
                                                               shared_size, flags);
}

void cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                   size_t shared_size) {
  driver::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel_of(function), threads, shared_size);
}

void cudaOccupancyAvailableDynamicSMemPerBlock(size_t* size, const void* function, int blocks, int threads) {
  driver::cuOccupancyAvailableDynamicSMemPerBlock(size, kernel_of(function), blocks, threads);
}

}  // namespace pobi::runtime
