// Devices and their attributes.
#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>

#include "api/face.h"
#include "api/texture_limits.h"
#include "core/inventory.h"
#include "core/limits.h"

namespace pobi::driver {
namespace {

// Kernels' clocks count nanoseconds.
constexpr int kClockKilohertz = 1'000'000;

// Programs divide by these. They are those of ordinary dual-channel DDR4, not measured.
constexpr int kMemoryKilohertz = 1'600'000;
constexpr int kMemoryBusBits = 128;

const DeviceInfo& info_of(CUdevice device) { return platform().slot(device).device().info(); }

// Attributes not named here are features that the device lacks, and are zero.
int attribute_value(CUdevice_attribute attribute, CUdevice device) {
  const DeviceInfo& info = info_of(device);
  uint32_t capability = platform().capability;
  const Abilities& abilities = info.abilities;
  ProcessorLimits limits = processor_limits(capability, abilities);
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return info.processor_count;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return info.cache_size;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return kClockKilohertz;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return kMemoryKilohertz;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return kMemoryBusBits;
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID: return info.number;
    case CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE: return max_persisting_size(info.cache_size);
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE: return kMaxAccessPolicyWindow;
    case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
      return abilities.reaches_any_page ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return kWarpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_block_threads(abilities);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return std::min(kMaxBlock[0], abilities.max_block_threads);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return std::min(kMaxBlock[1], abilities.max_block_threads);
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return kMaxBlock[2];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return kMaxGrid[0];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return kMaxGrid[1];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return kMaxGrid[2];
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return limits.threads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return limits.blocks;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return default_shared_size(abilities);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return limits.block_shared_size;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return limits.shared_size;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return limits.reserved_shared_size;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 64 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return INT_MAX;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return 2;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return abilities.is_integrated;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: return abilities.maps_host_memory;
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY: return abilities.has_managed_memory;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: return abilities.has_concurrent_managed_memory;
    case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED: return abilities.has_host_atomics;
    case CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: return abilities.reaches_any_page;
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT: return 1;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID: return -1;
    default: return texture_limit(attribute);
  }
}

}  // namespace

void cuDeviceGetCount(int* count) { *count = platform().device_count(); }

void cuDeviceGet(CUdevice* device, int ordinal) {
  platform().slot(ordinal);
  *device = ordinal;
}

void cuDeviceGetName(char* name, int size, CUdevice device) {
  require(name && size > 0);
  std::snprintf(name, size, "%s", info_of(device).name.c_str());
}

void cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  std::memcpy(uuid, uuid_of(info_of(device)).data(), sizeof *uuid);
}

void cuDeviceTotalMem_v2(size_t* size, CUdevice device) { *size = info_of(device).total_memory; }

void cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  require(attribute >= 1 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
  *value = attribute_value(attribute, device);
}

void cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  *major = attribute_value(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  *minor = attribute_value(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

void cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  require(text && size > 0);
  std::snprintf(text, size, "0000:00:%02x.0", attribute_value(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, device));
}

void cuDeviceGetByPCIBusId(CUdevice* device, const char* text) {
  const std::optional<int> ordinal = platform().ordinal_of(device_number_at(text));
  require(ordinal.has_value(), Status::kInvalidDevice);
  *device = *ordinal;
}

void cuDeviceGetProperties(CUdevprop* properties, CUdevice device) {
  properties->maxThreadsPerBlock = attribute_value(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device);
  std::copy(kMaxBlock.begin(), kMaxBlock.end(), properties->maxThreadsDim);
  std::copy(kMaxGrid.begin(), kMaxGrid.end(), properties->maxGridSize);
  properties->sharedMemPerBlock = attribute_value(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, device);
  properties->totalConstantMemory = attribute_value(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, device);
  properties->SIMDWidth = attribute_value(CU_DEVICE_ATTRIBUTE_WARP_SIZE, device);
  properties->memPitch = attribute_value(CU_DEVICE_ATTRIBUTE_MAX_PITCH, device);
  properties->regsPerBlock = attribute_value(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, device);
  properties->clockRate = attribute_value(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device);
  properties->textureAlign = attribute_value(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, device);
}

// A context cannot be confined to some of the multiprocessors.
void cuDeviceGetExecAffinitySupport(int* supported, CUexecAffinityType type, CUdevice device) {
  platform().slot(device);
  require(type == CU_EXEC_AFFINITY_TYPE_SM_COUNT);
  *supported = 0;
}

}  // namespace pobi::driver
