#pragma once

#include <memory>

#include "core/device.h"

namespace pobi::cpu {

// The host's own processor and memory as a CUDA device.
std::unique_ptr<Device> open_device();

}  // namespace pobi::cpu
