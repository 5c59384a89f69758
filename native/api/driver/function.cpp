// Functions and kernels: their attributes, occupancy and launches.
#include <algorithm>

#include "api/face.h"
#include "core/launch.h"
#include "core/limits.h"

namespace pobi::driver {
namespace {

// There are no such registers here. This is the most with which occupancy calculators find no limit.
constexpr int kRegistersPerThread = 32;

std::shared_ptr<Function> function_of(const void* handle) { return find_function(handle, current_context()); }

// A kernel's attributes are kept by its function, in the current context if that is on `device`.
std::shared_ptr<Function> function_on(CUkernel kernel, CUdevice device) {
  DeviceSlot& slot = platform().slot(device);
  CUcontext current;
  cuCtxGetCurrent(&current);
  Context* context = current ? &Context::from_handle(current) : nullptr;
  if (!context || context->ordinal != device) context = &slot.primary_context();
  return find_function(kernel, *context);
}

int read_attribute(Function& function, CUfunction_attribute attribute) {
  require(static_cast<unsigned>(attribute) < CU_FUNC_ATTRIBUTE_MAX);
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_block_threads(function);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return function.attributes().shared_size;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return function.attributes().local_size;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return function.module.index.constant_bank_size;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return kRegistersPerThread;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function.module.index.architecture;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return platform().capability;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return max_dynamic_shared_size(function, function.attributes().shared_size);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return function.preferred_carveout;
    default: return 0;
  }
}

void write_attribute(Function& function, CUfunction_attribute attribute, int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return set_max_dynamic_shared_size(function, value);
  require(attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 && value <= 100);
  function.preferred_carveout = value;
}

void store_parameter(const jit::KernelInterface& interface, size_t position, size_t* offset, size_t* size) {
  require(position < interface.parameters.size());
  *offset = interface.parameters[position].offset;
  if (size) *size = interface.parameters[position].size;
}

std::string read_parameters(const Function& function, void** arguments, void** extra) {
  if (!extra) return pack_parameters(function, arguments);
  require(!arguments);
  const void* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1]);
      size = *static_cast<const size_t*>(extra[1]);
    }
  }
  return copy_parameters(function, buffer, size);
}

// The other attributes are hints, or allow an overlap that we need not use.
void apply_attribute(const CUlaunchAttribute& attribute, Geometry& geometry) {
  const auto& cluster = attribute.value.clusterDim;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) geometry.cooperative = attribute.value.cooperative;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
      volume({cluster.x, cluster.y, cluster.z}) > 1) {
    throw Error(Status::kNotSupported, "clusters of several blocks are not implemented");
  }
}

// Both kinds of event may fire as late as the end of the kernel.
CUevent event_to_record(const CUlaunchAttribute& attribute) {
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT: return attribute.value.programmaticEvent.event;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT: return attribute.value.launchCompletionEvent.event;
    default: return nullptr;
  }
}

void launch_in(CUstream stream_handle, CUfunction handle, const Geometry& geometry, void** arguments,
               void** extra) {
  std::shared_ptr<Stream> stream = find_stream(stream_handle);
  std::shared_ptr<Function> function = find_function(handle, stream->context);
  launch(*function, geometry, read_parameters(*function, arguments, extra), *stream);
}

}  // namespace

void cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  *value = read_attribute(*function_of(function), attribute);
}

void cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  write_attribute(*function_of(function), attribute, value);
}

// These two tune hardware that we do not have.
void cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  function_of(function);
  require(static_cast<unsigned>(preference) <= CU_FUNC_CACHE_PREFER_EQUAL);
}

void cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig width) {
  function_of(function);
  cuCtxSetSharedMemConfig(width);
}

void cuFuncGetModule(CUmodule* module, CUfunction function) {
  store_handle(module, function_of(function)->module.handle);
}
void cuFuncGetName(const char** name, CUfunction function) {
  *name = function_of(function)->interface.name.c_str();
}

void cuFuncGetParamInfo(CUfunction function, size_t position, size_t* offset, size_t* size) {
  store_parameter(function_of(function)->interface, position, offset, size);
}

// A function's code is compiled for the shape of each launch, so there is nothing more to load beforehand.
void cuFuncLoad(CUfunction function) { function_of(function)->attributes(); }

void cuFuncIsLoaded(CUfunctionLoadingState* state, CUfunction function) {
  function_of(function);
  *state = CU_FUNCTION_LOADING_STATE_LOADED;
}

void cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device) {
  function_on(kernel, device);
  require(static_cast<unsigned>(preference) <= CU_FUNC_CACHE_PREFER_EQUAL);
}

void cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  void* handle = handles<Kernel>().get(kernel)->library->handle;
  require(handle != nullptr, Status::kNotFound);
  store_handle(library, handle);
}

void cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  store_handle(function, function_of(kernel)->handle);
}
void cuKernelGetName(const char** name, CUkernel kernel) {
  *name = handles<Kernel>().get(kernel)->name.c_str();
}

void cuKernelGetParamInfo(CUkernel handle, size_t position, size_t* offset, size_t* size) {
  std::shared_ptr<Kernel> kernel = handles<Kernel>().get(handle);
  const jit::KernelInterface* interface = kernel->library->find_kernel(kernel->name);
  require(interface != nullptr, Status::kInvalidDeviceFunction);
  store_parameter(*interface, position, offset, size);
}

void cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
  *value = read_attribute(*function_on(kernel, device), attribute);
}

void cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  write_attribute(*function_on(kernel, device), attribute, value);
}

void cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                 size_t shared_size) {
  require(threads > 0);
  *blocks = blocks_per_processor(*function_of(function), threads, shared_size);
}

void cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function, int threads,
                                                          size_t shared_size, unsigned flags) {
  require_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_size);
}

void cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction handle,
                                      CUoccupancyB2DSize shared_size_for, size_t shared_size, int limit) {
  std::shared_ptr<Function> function = function_of(handle);
  require(limit >= 0);
  uint32_t largest = std::min<uint32_t>(limit ? limit : kMaxBlockThreads, max_block_threads(*function));
  uint32_t best_threads = 0;
  uint32_t best_blocks = 0;
  for (uint32_t threads = largest; threads > 0; threads = (threads - 1) / kWarpSize * kWarpSize) {
    uint32_t blocks =
        blocks_per_processor(*function, threads, shared_size_for ? shared_size_for(threads) : shared_size);
    if (blocks * threads <= best_blocks * best_threads) continue;
    best_threads = threads;
    best_blocks = blocks;
  }
  *block_size = best_threads;
  *grid_size = best_blocks * function->module.context.device.info().processor_count;
}

void cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid_size, int* block_size, CUfunction function,
                                               CUoccupancyB2DSize shared_size_for, size_t shared_size,
                                               int limit, unsigned flags) {
  require_flags(flags, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
  cuOccupancyMaxPotentialBlockSize(grid_size, block_size, function, shared_size_for, shared_size, limit);
}

void cuOccupancyAvailableDynamicSMemPerBlock(size_t* size, CUfunction handle, int blocks, int threads) {
  std::shared_ptr<Function> function = function_of(handle);
  require(blocks > 0 && threads > 0 && blocks_per_processor(*function, threads, 0) >= uint32_t(blocks));
  ProcessorLimits limits = processor_limits(platform().capability, function->module.abilities);
  uint32_t static_size = function->attributes().shared_size;
  uint32_t share = limits.shared_size / blocks - limits.reserved_shared_size - static_size;
  *size = std::min(share, max_dynamic_shared_size(*function, static_size));
}

void cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared_size, CUstream stream,
                    void** arguments, void** extra) {
  Geometry geometry{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_size};
  launch_in(stream, function, geometry, arguments, extra);
}

void cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                               unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_size,
                               CUstream stream, void** arguments) {
  Geometry geometry{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_size};
  geometry.cooperative = true;
  launch_in(stream, function, geometry, arguments, nullptr);
}

void cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  require(config->attrs || config->numAttrs == 0);
  Geometry geometry{{config->gridDimX, config->gridDimY, config->gridDimZ},
                    {config->blockDimX, config->blockDimY, config->blockDimZ},
                    config->sharedMemBytes};
  for (unsigned index = 0; index < config->numAttrs; ++index) apply_attribute(config->attrs[index], geometry);
  launch_in(config->hStream, function, geometry, arguments, extra);
  for (unsigned index = 0; index < config->numAttrs; ++index) {
    if (CUevent event = event_to_record(config->attrs[index])) cuEventRecord(event, config->hStream);
  }
}

}  // namespace pobi::driver
