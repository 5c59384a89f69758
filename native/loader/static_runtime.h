// Moves an executable or library that has NVIDIA's CUDA runtime linked in onto pobi's runtime.
#pragma once

#include <link.h>

namespace pobi::loader {

// Call this before any of the object's code has run. It does nothing to an object with no such runtime.
void replace_static_runtime(const link_map& object, Lmid_t link_namespace);

// For an object that asks for the driver: whether its kernels depend on a linked-in runtime that has no
// symbols to find it by.
bool wants_driver_for_stripped_runtime(const link_map& object);

// The object's file, for messages.
const char* display_name(const link_map& object);

}  // namespace pobi::loader
