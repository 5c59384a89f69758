// Finding and describing devices.
#include <sched.h>

#include <algorithm>
#include <cstdio>

#include "api/nvml/library.h"
#include "core/inventory.h"

namespace pobi::nvml {
namespace {

template <class Predicate>
nvmlDevice_t find_device(Predicate wanted) {
  const std::vector<DeviceInfo> devices = machine()->devices;
  auto found = std::find_if(devices.begin(), devices.end(), wanted);
  require(found != devices.end(), Status::kNotFound);
  return handle_of(found - devices.begin());
}

// For answers that are the same for every device.
template <class Result, class Value>
void answer(nvmlDevice_t device, Result* result, Value value) {
  index_of(device);
  *result = value;
}

}  // namespace

void nvmlDeviceGetCount(unsigned* count) { *count = machine()->devices.size(); }
void nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) { *device = handle_of(index); }
void nvmlDeviceGetIndex(nvmlDevice_t device, unsigned* index) { *index = index_of(device); }

void nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  *device = find_device([uuid](const DeviceInfo& info) { return uuid_text(info) == uuid; });
}

void nvmlDeviceGetHandleByPciBusId(const char* address, nvmlDevice_t* device) {
  const int number = device_number_at(address);
  *device = find_device([number](const DeviceInfo& info) { return info.number == number; });
}

// Programs size their buffers by the constant, and a processor's name may be longer than any GPU's.
void nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned size) {
  write_text(name, size, info_of(device).name.substr(0, NVML_DEVICE_NAME_BUFFER_SIZE - 1));
}

void nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
  write_text(uuid, size, uuid_text(info_of(device)));
}

// The older versions had a shorter structure, which lacked the last field. No vendor made the device.
void nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  const unsigned number = info_of(device).number;
  std::memset(pci, 0, offsetof(nvmlPciInfo_t, busId));
  pci->device = number;
  std::snprintf(pci->busIdLegacy, sizeof pci->busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, 0, 0,
                static_cast<uint8_t>(number));
}

void nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* pci) {
  nvmlDeviceGetPciInfo(device, pci);
  std::snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, 0, 0, pci->device);
}

// As for a GPU, it counts what all processes use.
void nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  const DeviceInfo info = info_of(device);
  const std::optional<size_t> free = available_memory(info);
  require(free.has_value(), Status::kNotSupported);
  *memory = {info.total_memory, *free, info.total_memory - *free};
}

void nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  refuse_unless(memory->version == nvmlMemory_v2, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
  nvmlMemory_t plain;
  nvmlDeviceGetMemoryInfo(device, &plain);
  *memory = {nvmlMemory_v2, plain.total, 0, plain.free, plain.used};
}

void nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  const uint32_t capability = machine()->capability;
  answer(device, major, capability / 10);
  *minor = capability % 10;
}

void nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t* mode) {
  answer(device, mode, NVML_COMPUTEMODE_DEFAULT);
}
void nvmlDeviceGetBrand(nvmlDevice_t device, nvmlBrandType_t* brand) {
  answer(device, brand, NVML_BRAND_UNKNOWN);
}
void nvmlDeviceGetArchitecture(nvmlDevice_t device, nvmlDeviceArchitecture_t* architecture) {
  answer(device, architecture, NVML_DEVICE_ARCH_UNKNOWN);
}
void nvmlDeviceGetMultiGpuBoard(nvmlDevice_t device, unsigned* is_shared) { answer(device, is_shared, 0); }
void nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned* is_part) { answer(device, is_part, 0); }
void nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) { answer(device, count, 0); }

// Every core that the process may use is as near to the device as any other.
void nvmlDeviceGetCpuAffinity(nvmlDevice_t device, unsigned word_count, unsigned long* words) {
  index_of(device);
  require(words && word_count > 0);
  cpu_set_t cores;
  require(sched_getaffinity(0, sizeof cores, &cores) == 0, Status::kNotSupported);
  std::fill_n(words, word_count, 0);
  std::memcpy(words, &cores, std::min(sizeof cores, word_count * sizeof *words));
}

void nvmlDeviceGetP2PStatus(nvmlDevice_t first, nvmlDevice_t second, nvmlGpuP2PCapsIndex_t ability,
                            nvmlGpuP2PStatus_t* status) {
  index_of(first);
  require(static_cast<unsigned>(ability) < NVML_P2P_CAPS_INDEX_UNKNOWN);
  const bool needs_hardware = ability == NVML_P2P_CAPS_INDEX_NVLINK || ability == NVML_P2P_CAPS_INDEX_PCI;
  const bool are_peers = info_of(first).is_cpu() && !needs_hardware;
  answer(second, status, !are_peers ? NVML_P2P_STATUS_NOT_SUPPORTED : NVML_P2P_STATUS_OK);
}

// The call succeeds, and its answer says that there is no fabric.
void nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* fabric) {
  index_of(device);
  const unsigned version = fabric->version;
  refuse_unless(version == nvmlGpuFabricInfo_v2 || version == nvmlGpuFabricInfo_v3,
                NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
  std::memset(fabric, 0, version == nvmlGpuFabricInfo_v2 ? sizeof(nvmlGpuFabricInfo_v2_t) : sizeof *fabric);
  fabric->version = version;
  fabric->state = NVML_GPU_FABRIC_STATE_NOT_SUPPORTED;
}

// Each field has a status of its own, and all are counters of hardware that is not there.
void nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* fields) {
  index_of(device);
  require(fields && count > 0);
  for (int position = 0; position < count; ++position) fields[position].nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
}

}  // namespace pobi::nvml
