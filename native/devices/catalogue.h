// All the kinds of device, and which of them POBI_DEVICE or the default selects. A process has one kind.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/device.h"
#include "devices/gpu/adapter.h"

namespace pobi {

// Loads the runtime of that kind of GPU.
gpu::Findings find_adapters(const std::string& kind);

// To a program, these are all that the machine has. It loads no driver, so a process may still fork
// afterwards. Of a GPU it knows only the kind, number, name and memory.
std::vector<DeviceInfo> present_devices();

// Opens those of the same devices that `filter` keeps, in its order.
using DeviceFilter = std::function<std::vector<DeviceInfo>(const std::vector<DeviceInfo>&)>;
std::vector<std::unique_ptr<Device>> open_devices(const DeviceFilter& filter);

}  // namespace pobi
