// Contexts, the primary ones included, and their limits.
#include <algorithm>

#include "api/face.h"
#include "core/graphs/capture.h"
#include "core/limits.h"
#include "core/thread_state.h"

namespace pobi::driver {
namespace {

// cuCtxGetApiVersion names the last change to the layout of contexts' calls.
constexpr unsigned kContextApiVersion = 3020;

Context& given_or_current(CUcontext handle) {
  return handle ? Context::from_handle(handle) : bound_context();
}

void check_flags(unsigned flags) {
  require_flags(flags, CU_CTX_FLAGS_MASK);
  require(__builtin_popcount(flags & CU_CTX_SCHED_MASK) <= 1);
}

}  // namespace

void cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  platform().slot(device).retain();
  store_handle(handle, platform().slot(device).primary_context().handle);
}

void cuDevicePrimaryCtxRelease_v2(CUdevice device) { platform().slot(device).release(); }

void cuDevicePrimaryCtxReset_v2(CUdevice device) { platform().slot(device).primary_context().reset(); }

void cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  check_flags(flags);
  platform().slot(device).primary_context().flags = flags;
}

void cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  const Context& context = platform().slot(device).primary_context();
  *flags = context.flags;
  *active = context.alive;
}

void cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice device) {
  check_flags(flags);
  Context& context = Context::create(platform().slot(device).device(), device, false);
  context.flags = flags;
  context.alive = true;
  platform().slot(device).use_sign.add_context();
  this_thread().contexts.push_back(&context);
  store_handle(handle, context.handle);
}

void cuCtxCreate_v3(CUcontext* handle, CUexecAffinityParam*, int affinity_count, unsigned flags,
                    CUdevice device) {
  if (affinity_count > 0)
    throw Error(Status::kNotSupported, "contexts with an execution affinity are not implemented");
  cuCtxCreate_v2(handle, flags, device);
}

void cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  if (parameters && parameters->cigParams) {
    throw Error(Status::kNotSupported, "contexts shared with a graphics API are not implemented");
  }
  cuCtxCreate_v3(handle, nullptr, parameters ? parameters->numExecAffinityParams : 0, flags, device);
}

void cuCtxDestroy_v2(CUcontext handle) {
  require(handle != nullptr);
  Context& context = Context::from_handle(handle);
  require(!context.primary, Status::kInvalidContext);
  context.reset();
  context.alive = false;
  platform().slot(context.ordinal).use_sign.remove_context();
  std::vector<Context*>& stack = this_thread().contexts;
  if (!stack.empty() && stack.back() == &context) stack.pop_back();
}

void cuCtxAttach(CUcontext* handle, unsigned flags) {
  Context& context = bound_context();
  require(flags == 0);
  ++context.attachments;
  store_handle(handle, context.handle);
}

// A primary context lives by its retains alone.
void cuCtxDetach(CUcontext handle) {
  Context& context = bound_context();
  require(context.handle == handle, Status::kInvalidContext);
  if (--context.attachments == 0 && !context.primary) cuCtxDestroy_v2(handle);
}

void cuCtxPushCurrent_v2(CUcontext handle) {
  require(handle != nullptr);
  this_thread().contexts.push_back(&Context::from_handle(handle));
}

void cuCtxPopCurrent_v2(CUcontext* handle) {
  std::vector<Context*>& stack = this_thread().contexts;
  require(!stack.empty(), Status::kInvalidContext);
  if (handle) store_handle(handle, stack.back()->handle);
  stack.pop_back();
}

void cuCtxSetCurrent(CUcontext handle) { bind_context(handle ? &Context::from_handle(handle) : nullptr); }

void cuCtxGetCurrent(CUcontext* handle) {
  const std::vector<Context*>& stack = this_thread().contexts;
  store_handle(handle, stack.empty() ? nullptr : stack.back()->handle);
}

void cuCtxGetDevice(CUdevice* device) { *device = bound_context().ordinal; }
void cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) { *device = given_or_current(handle).ordinal; }
void cuCtxGetFlags(unsigned* flags) { *flags = bound_context().flags; }

void cuCtxSetFlags(unsigned flags) {
  check_flags(flags);
  bound_context().flags = flags;
}

void cuCtxGetId(CUcontext handle, unsigned long long* id) {
  *id = given_or_current(handle).legacy_stream->id;
}

void cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  given_or_current(handle);
  *version = kContextApiVersion;
}

void cuCtxSynchronize_v2(CUcontext handle) {
  Context& context = given_or_current(handle);
  graphs::check_context_wait(context);
  context.synchronize();
}

void cuCtxSynchronize() { cuCtxSynchronize_v2(nullptr); }

void cuCtxSetLimit(CUlimit limit, size_t value) {
  constexpr size_t kMaxFetchGranularity = 128;
  Context& context = current_context();
  require(static_cast<unsigned>(limit) < CU_LIMIT_MAX);
  switch (limit) {
    case CU_LIMIT_STACK_SIZE:
      require(value <= kMaxStackSize);
      context.stack_size = std::max<size_t>((value + 15) / 16 * 16, Context::kDefaultStackSize);
      break;
    case CU_LIMIT_PRINTF_FIFO_SIZE: context.services.print_limit = value; break;
    case CU_LIMIT_MALLOC_HEAP_SIZE:
      require(value <= context.device.info().total_memory, Status::kOutOfMemory);
      context.services.heap_limit = value;
      break;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY:
      require(value <= kMaxFetchGranularity);
      context.fetch_granularity = value;
      break;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE:
      context.persisting_cache_size = std::min(value, max_persisting_size(context.device.info().cache_size));
      break;
    default: throw Error(Status::kUnsupportedLimit);
  }
}

void cuCtxGetLimit(size_t* value, CUlimit limit) {
  const Context& context = current_context();
  require(static_cast<unsigned>(limit) < CU_LIMIT_MAX);
  switch (limit) {
    case CU_LIMIT_STACK_SIZE: *value = context.stack_size; break;
    case CU_LIMIT_PRINTF_FIFO_SIZE: *value = context.services.print_limit; break;
    case CU_LIMIT_MALLOC_HEAP_SIZE: *value = context.services.heap_limit; break;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY: *value = context.fetch_granularity; break;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: *value = context.persisting_cache_size; break;
    default: throw Error(Status::kUnsupportedLimit);
  }
}

// Access policies are hints that a processor's cache does not take, so no line is persisting.
void cuCtxResetPersistingL2Cache() { current_context(); }

// CUDA removed the profiler that this configured, and documents this answer.
void cuProfilerInitialize(const char*, const char*, CUoutput_mode) { throw Error(Status::kNotSupported); }

void cuCtxGetCacheConfig(CUfunc_cache* preference) {
  *preference = static_cast<CUfunc_cache>(current_context().cache_preference.load());
}

void cuCtxSetCacheConfig(CUfunc_cache preference) {
  require(static_cast<unsigned>(preference) <= CU_FUNC_CACHE_PREFER_EQUAL);
  current_context().cache_preference = preference;
}

// Banks have a fixed width since compute capability 5.0, where CUDA defines the setting to do nothing.
void cuCtxGetSharedMemConfig(CUsharedconfig* width) {
  current_context();
  *width = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
}

void cuCtxSetSharedMemConfig(CUsharedconfig width) {
  current_context();
  require(static_cast<unsigned>(width) <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
}

void cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  current_context();
  if (least) *least = kLeastStreamPriority;
  if (greatest) *greatest = kGreatestStreamPriority;
}

}  // namespace pobi::driver
