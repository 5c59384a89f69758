// How devices appear to a program. Nothing here opens one, so a process may still fork afterwards.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/device.h"

namespace pobi {

// Those that CUDA_VISIBLE_DEVICES names, in its order.
std::vector<DeviceInfo> visible_devices(const std::vector<DeviceInfo>& present);

// What all processes together have left free on a device, if that is known.
std::optional<size_t> available_memory(const DeviceInfo& info);

// The same in every process on the machine.
std::array<uint8_t, 16> uuid_of(const DeviceInfo& info);

// As in "GPU-01234567-89ab-cdef-0123-456789abcdef".
std::string uuid_text(const DeviceInfo& info);

// A device's PCI address is 0000:00:NUMBER.0. The text may lack the domain and the function.
// Returns the number, or -1 for an address that no device can have.
int device_number_at(const char* pci_address);

}  // namespace pobi
