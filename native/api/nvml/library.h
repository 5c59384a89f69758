// What NVML's faces share. NVML is initialised apart from CUDA and opens no device, so a program may use it
// before it forks or sets CUDA_VISIBLE_DEVICES, which NVML ignores.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/call.h"
#include "core/device.h"
#include "faces.h"

namespace pobi::nvml {

struct Machine {
  std::vector<DeviceInfo> devices;
  uint32_t capability = 0;
};

// As nvmlInit found it. Throws if NVML is not initialised.
std::shared_ptr<const Machine> machine();

nvmlDevice_t handle_of(unsigned index);
unsigned index_of(nvmlDevice_t device);
DeviceInfo info_of(nvmlDevice_t device);

// The whole text and its final zero must fit.
void write_text(char* buffer, unsigned size, const std::string& text);

}  // namespace pobi::nvml
