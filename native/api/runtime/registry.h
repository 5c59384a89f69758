// The kernels and variables that a program's start-up code has registered, by their host addresses.
#pragma once

#include "api/face.h"
#include "core/module.h"

namespace pobi::runtime {

// `function` is the host's name for a kernel, or already a handle. The driver's calls take the result.
CUfunction kernel_of(const void* function);

// The reverse: the host's name for a function that `kernel_of` led to. For any other, its handle.
const void* host_name_of(const Function& function);

// A __device__, __constant__ or __managed__ variable, in the current context.
Symbol symbol_of(const void* variable);

}  // namespace pobi::runtime
