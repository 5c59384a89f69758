// Any device that has an OpenCL driver.
#pragma once

#include <memory>
#include <string>

#include "devices/gpu/adapter.h"
#include "devices/opencl/api.h"

namespace pobi::opencl {

constexpr char kKind[] = "opencl";

// The ways to get memory whose addresses kernels can store and follow, best first.
enum class Addressing { kUnified, kFineShared, kCoarseShared, kBufferAddresses };

struct Choice {
  cl_platform_id platform;
  cl_device_id device;
  int version;  // the major one
  Addressing addressing;
  bool is_processor;
  Abilities abilities;
  std::string identity;
};

// GPUs come first.
gpu::Findings find_adapters();

std::unique_ptr<gpu::Driver> open_driver(const Choice& choice);

}  // namespace pobi::opencl
