// Choosing and describing devices.
#include "api/face.h"
#include "api/texture_limits.h"
#include "core/thread_state.h"

namespace pobi::runtime {
namespace {

int attribute_of(int device, cudaDeviceAttr attribute) {
  int value;
  driver::cuDeviceGetAttribute(&value, recast(attribute), device);
  return value;
}

// The fields that CUDA 12 and 13 share. Those of features that no device has yet stay zero.
template <class Properties>
Properties describe(int device) {
  Properties properties{};
  driver::cuDeviceGetName(properties.name, sizeof properties.name, device);
  driver::cuDeviceGetUuid_v2(&properties.uuid, device);
  driver::cuDeviceTotalMem_v2(&properties.totalGlobalMem, device);
  properties.sharedMemPerBlock = attribute_of(device, cudaDevAttrMaxSharedMemoryPerBlock);
  properties.regsPerBlock = attribute_of(device, cudaDevAttrMaxRegistersPerBlock);
  properties.warpSize = attribute_of(device, cudaDevAttrWarpSize);
  properties.memPitch = attribute_of(device, cudaDevAttrMaxPitch);
  properties.maxThreadsPerBlock = attribute_of(device, cudaDevAttrMaxThreadsPerBlock);
  properties.maxThreadsDim[0] = attribute_of(device, cudaDevAttrMaxBlockDimX);
  properties.maxThreadsDim[1] = attribute_of(device, cudaDevAttrMaxBlockDimY);
  properties.maxThreadsDim[2] = attribute_of(device, cudaDevAttrMaxBlockDimZ);
  properties.maxGridSize[0] = attribute_of(device, cudaDevAttrMaxGridDimX);
  properties.maxGridSize[1] = attribute_of(device, cudaDevAttrMaxGridDimY);
  properties.maxGridSize[2] = attribute_of(device, cudaDevAttrMaxGridDimZ);
  properties.totalConstMem = attribute_of(device, cudaDevAttrTotalConstantMemory);
  properties.major = attribute_of(device, cudaDevAttrComputeCapabilityMajor);
  properties.minor = attribute_of(device, cudaDevAttrComputeCapabilityMinor);
  properties.textureAlignment = attribute_of(device, cudaDevAttrTextureAlignment);
  properties.texturePitchAlignment = attribute_of(device, cudaDevAttrTexturePitchAlignment);
  properties.surfaceAlignment = attribute_of(device, cudaDevAttrSurfaceAlignment);
  add_texture_limits(properties);
  properties.multiProcessorCount = attribute_of(device, cudaDevAttrMultiProcessorCount);
  properties.canMapHostMemory = attribute_of(device, cudaDevAttrCanMapHostMemory);
  properties.concurrentKernels = attribute_of(device, cudaDevAttrConcurrentKernels);
  properties.pciDeviceID = attribute_of(device, cudaDevAttrPciDeviceId);
  properties.asyncEngineCount = attribute_of(device, cudaDevAttrAsyncEngineCount);
  properties.unifiedAddressing = attribute_of(device, cudaDevAttrUnifiedAddressing);
  properties.memoryBusWidth = attribute_of(device, cudaDevAttrGlobalMemoryBusWidth);
  properties.l2CacheSize = attribute_of(device, cudaDevAttrL2CacheSize);
  properties.maxThreadsPerMultiProcessor = attribute_of(device, cudaDevAttrMaxThreadsPerMultiProcessor);
  properties.streamPrioritiesSupported = attribute_of(device, cudaDevAttrStreamPrioritiesSupported);
  properties.globalL1CacheSupported = attribute_of(device, cudaDevAttrGlobalL1CacheSupported);
  properties.localL1CacheSupported = attribute_of(device, cudaDevAttrLocalL1CacheSupported);
  properties.sharedMemPerMultiprocessor = attribute_of(device, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  properties.regsPerMultiprocessor = attribute_of(device, cudaDevAttrMaxRegistersPerMultiprocessor);
  properties.managedMemory = attribute_of(device, cudaDevAttrManagedMemory);
  properties.hostNativeAtomicSupported = attribute_of(device, cudaDevAttrHostNativeAtomicSupported);
  properties.concurrentManagedAccess = attribute_of(device, cudaDevAttrConcurrentManagedAccess);
  properties.computePreemptionSupported = attribute_of(device, cudaDevAttrComputePreemptionSupported);
  properties.canUseHostPointerForRegisteredMem =
      attribute_of(device, cudaDevAttrCanUseHostPointerForRegisteredMem);
  properties.cooperativeLaunch = attribute_of(device, cudaDevAttrCooperativeLaunch);
  properties.sharedMemPerBlockOptin = attribute_of(device, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  properties.directManagedMemAccessFromHost = attribute_of(device, cudaDevAttrDirectManagedMemAccessFromHost);
  properties.maxBlocksPerMultiProcessor = attribute_of(device, cudaDevAttrMaxBlocksPerMultiprocessor);
  properties.reservedSharedMemPerBlock = attribute_of(device, cudaDevAttrReservedSharedMemoryPerBlock);
  properties.hostRegisterSupported = attribute_of(device, cudaDevAttrHostRegisterSupported);
  properties.hostRegisterReadOnlySupported = attribute_of(device, cudaDevAttrHostRegisterReadOnlySupported);
  properties.memoryPoolsSupported = attribute_of(device, cudaDevAttrMemoryPoolsSupported);
  properties.memoryPoolSupportedHandleTypes = attribute_of(device, cudaDevAttrMemoryPoolSupportedHandleTypes);
  properties.ipcEventSupported = attribute_of(device, cudaDevAttrIpcEventSupport);
  properties.persistingL2CacheMaxSize = attribute_of(device, cudaDevAttrMaxPersistingL2CacheSize);
  properties.accessPolicyMaxWindowSize = attribute_of(device, cudaDevAttrMaxAccessPolicyWindowSize);
  return properties;
}

}  // namespace

void cudaGetDeviceCount(int* count) {
  *count = 0;  // programs read it without checking the status
  initialize();
  *count = platform().device_count();
}

void cudaGetDevice(int* device) { *device = current_ordinal(); }

void cudaSetDevice(int device) {
  DeviceSlot& slot = platform().slot(device);
  slot.retain_for_runtime();
  bind_context(&slot.primary_context());
}

// Every device works, so the first in the list is the one.
void cudaSetValidDevices(int* devices, int count) {
  require(count >= 0 && count <= platform().device_count() && (devices || count == 0));
  for (int position = 0; position < count; ++position) platform().slot(devices[position]);
  this_thread().default_device = count > 0 ? devices[0] : 0;
}

void cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  require_flags(flags, cudaInitDeviceFlagsAreValid);
  if (flags) driver::cuDevicePrimaryCtxSetFlags_v2(device, device_flags);
  platform().slot(device).retain_for_runtime();
}

// The devices are all alike.
void cudaChooseDevice(int* device, const cudaDeviceProp*) { *device = 0; }

void cudaSetDeviceFlags(unsigned flags) { driver::cuDevicePrimaryCtxSetFlags_v2(current_ordinal(), flags); }

void cudaGetDeviceFlags(unsigned* flags) { *flags = bound_context().flags | cudaDeviceMapHost; }

void cudaDeviceReset() {
  platform().slot(current_ordinal()).reset_for_runtime();
  this_thread().last_error = Status::kSuccess;
}

void cuda12::cudaThreadExit() { cudaDeviceReset(); }

void cudaGetDeviceProperties(cudaDeviceProp* out, int device) {
  auto properties = describe<cudaDeviceProp>(device);
  properties.hostNumaId = attribute_of(device, cudaDevAttrHostNumaId);
  *out = properties;
}

void cuda12::cudaGetDeviceProperties_v2(cuda12_types::cudaDeviceProp* out, int device) {
  auto properties = describe<cuda12_types::cudaDeviceProp>(device);
  properties.maxTexture1DLinear = kMaxLinearTextureWidth;
  properties.clockRate = attribute_of(device, cudaDevAttrClockRate);
  properties.memoryClockRate = attribute_of(device, cudaDevAttrMemoryClockRate);
  properties.deviceOverlap = attribute_of(device, cudaDevAttrGpuOverlap);
  properties.singleToDoublePrecisionPerfRatio =
      attribute_of(device, cudaDevAttrSingleToDoublePrecisionPerfRatio);
  *out = properties;
}

}  // namespace pobi::runtime
