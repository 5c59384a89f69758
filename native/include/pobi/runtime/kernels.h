// The C++ forms of the runtime's calls that launch, time and describe kernels.
#pragma once

#include <cuda_runtime_api.h>

#ifdef __CUDA__
// clang turns <<<...>>> into a call of this.
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes = 0,
                                                cudaStream_t stream = 0);
#endif

template <class _Tp>
inline cudaError_t cudaLaunchKernel(_Tp* kernel, dim3 grid, dim3 block, void** arguments,
                                    size_t shared_bytes = 0, cudaStream_t stream = 0) {
  return ::cudaLaunchKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}

template <class _Tp>
inline cudaError_t cudaLaunchCooperativeKernel(_Tp* kernel, dim3 grid, dim3 block, void** arguments,
                                               size_t shared_bytes = 0, cudaStream_t stream = 0) {
  return ::cudaLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}

namespace __pobi {
template <class... Parameters>
inline cudaError_t launch(const cudaLaunchConfig_t* config, const void* kernel, Parameters... values) {
  void* addresses[] = {(void*)__builtin_addressof(values)..., nullptr};
  return ::cudaLaunchKernelExC(config, kernel, addresses);
}
}  // namespace __pobi

// Converts each argument to its parameter's type, as a call would.
template <class... Parameters, class... Arguments>
inline cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                                      Arguments&&... arguments) {
  return __pobi::launch<Parameters...>(config, (const void*)kernel, static_cast<Arguments&&>(arguments)...);
}

// A handle has no parameter types, so the arguments must have the right ones already.
template <class... Arguments>
inline cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, cudaKernel_t kernel,
                                      Arguments&&... arguments) {
  return __pobi::launch(config, (const void*)kernel, static_cast<Arguments&&>(arguments)...);
}

template <class _Tp>
inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, _Tp* kernel) {
  return ::cudaFuncGetAttributes(attributes, (const void*)kernel);
}

template <class _Tp>
inline cudaError_t cudaFuncSetAttribute(_Tp* kernel, cudaFuncAttribute attribute, int value) {
  return ::cudaFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class _Tp>
inline cudaError_t cudaFuncSetCacheConfig(_Tp* kernel, cudaFuncCache config) {
  return ::cudaFuncSetCacheConfig((const void*)kernel, config);
}

template <class _Tp>
inline cudaError_t cudaFuncSetSharedMemConfig(_Tp* kernel, cudaSharedMemConfig config) {
  return ::cudaFuncSetSharedMemConfig((const void*)kernel, config);
}

template <class _Tp>
inline cudaError_t cudaFuncGetName(const char** name, _Tp* kernel) {
  return ::cudaFuncGetName(name, (const void*)kernel);
}

template <class _Tp>
inline cudaError_t cudaGetKernel(cudaKernel_t* handle, _Tp* kernel) {
  return ::cudaGetKernel(handle, (const void*)kernel);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return ::cudaEventCreateWithFlags(event, flags);
}
