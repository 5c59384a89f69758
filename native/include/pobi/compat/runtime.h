/* What CUDA 13 removed from cuda_runtime_api.h, which includes this. */
#pragma once

static __inline__ cudaError_t cudaThreadSynchronize(void) { return cudaDeviceSynchronize(); }
static __inline__ cudaError_t cudaThreadExit(void) { return cudaDeviceReset(); }
static __inline__ cudaError_t cudaThreadSetLimit(cudaLimit limit, size_t value) {
  return cudaDeviceSetLimit(limit, value);
}
static __inline__ cudaError_t cudaThreadGetLimit(size_t* value, cudaLimit limit) {
  return cudaDeviceGetLimit(value, limit);
}
static __inline__ cudaError_t cudaThreadSetCacheConfig(cudaFuncCache config) {
  return cudaDeviceSetCacheConfig(config);
}
static __inline__ cudaError_t cudaThreadGetCacheConfig(cudaFuncCache* config) {
  return cudaDeviceGetCacheConfig(config);
}

/* Also fills the members that CUDA 13 dropped, from the attributes that replaced them. */
static __inline__ cudaError_t __pobi_get_device_properties(cudaDeviceProp* properties, int device) {
  cudaError_t status = cudaGetDeviceProperties(properties, device);
#define POBI_FILL(member, attribute) \
  if (status == cudaSuccess) status = cudaDeviceGetAttribute(&properties->member, attribute, device)
  POBI_FILL(clockRate, cudaDevAttrClockRate);
  POBI_FILL(memoryClockRate, cudaDevAttrMemoryClockRate);
  POBI_FILL(computeMode, cudaDevAttrComputeMode);
  POBI_FILL(deviceOverlap, cudaDevAttrGpuOverlap);
  POBI_FILL(kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout);
  POBI_FILL(maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth);
  POBI_FILL(singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio);
#undef POBI_FILL
  if (status == cudaSuccess) properties->cooperativeMultiDeviceLaunch = 0;
  return status;
}
#define cudaGetDeviceProperties __pobi_get_device_properties
