// Finds the OpenCL drivers that are installed.
#pragma once

#include <vector>

#include "devices/gpu/adapter.h"
#include "devices/opencl/api.h"

namespace pobi::opencl {

// Adds to `findings` the libraries that it loads, and why any could not be loaded.
std::vector<cl_platform_id> find_platforms(gpu::Findings& findings);

}  // namespace pobi::opencl
