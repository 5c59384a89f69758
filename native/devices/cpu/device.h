#pragma once

#include <memory>
#include <vector>

#include "core/device.h"

namespace pobi::cpu {

// The host's own processor and memory as CUDA devices: one, or POBI_CPU_DEVICES of them. Each has an equal
// part of the memory. They all use the same threads, so a device that works alone has every core.
std::vector<DeviceInfo> describe_devices();
std::vector<std::unique_ptr<Device>> open_devices(const std::vector<DeviceInfo>& chosen);

// A device's part of the memory that the machine has free now.
size_t available_memory_of(const DeviceInfo& info);

}  // namespace pobi::cpu
