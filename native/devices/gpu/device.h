#pragma once

#include <memory>

#include "core/device.h"
#include "devices/gpu/adapter.h"

namespace pobi::gpu {

// Throws if the adapter has a problem.
std::unique_ptr<Device> open_device(const Adapter& adapter);

}  // namespace pobi::gpu
