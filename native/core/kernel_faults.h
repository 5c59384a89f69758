// How a kernel's failures are told to the user, on every device.
#pragma once

#include <string>

#include "core/kernel_abi.h"
#include "core/status.h"

namespace pobi {

// The message is the cause alone. The device adds the kernel, and the block if it knows.
inline Error describe_fault(KernelStatus status) {
  switch (status) {
    case kKernelAssert: return Error(Status::kAssert, "an assertion failed");
    case kKernelBadCall:
      return Error(Status::kInvalidProgramCounter, "a call through a pointer that is no device function");
    case kKernelStackOverflow:
      return Error(Status::kStackError,
                   "the stack overflowed; raise it with cudaDeviceSetLimit(cudaLimitStackSize, bytes)");
    case kKernelDeadlock:
      return Error(Status::kLaunchFailed, "its threads wait for each other at different barriers");
    case kKernelOutsideSurface:
      return Error(Status::kIllegalAddress,
                   "a surface access is out of range; count x in bytes, or use another boundary mode");
    default: return Error(Status::kLaunchFailed, "a thread executed a trap");
  }
}

inline Error damaged_image(const std::string& kernel) {
  return Error(Status::kInvalidImage,
               "the compiled code of kernel " + demangle(kernel) +
                   " is damaged or from another version of pobi; run `pobi cache clear`");
}

}  // namespace pobi
