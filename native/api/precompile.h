// What `pobi precompile` calls (pobi/precompile/client.py). It goes through the same client as a launch, so
// it fills exactly the entries that a launch looks up. These functions are private to pobi.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/call.h"

namespace pobi {

using OnError = void (*)(const char* message);
using OnKernel = void (*)(const char* name, uint32_t max_threads, const uint32_t* required_block);

// Stores the module's index and lists its kernels. The result is null after an error.
POBI_EXPORT void* pobi_precompile_open(const char* image, size_t size, const char* origin,
                                       uint32_t capability, OnKernel on_kernel, OnError on_error);

POBI_EXPORT void pobi_precompile_attributes(void* module, const char* kernel, OnError on_error);

// With a null `block`, the code serves any shape.
POBI_EXPORT void pobi_precompile_image(void* module, const char* kernel, const uint32_t* block,
                                       OnError on_error);

POBI_EXPORT void pobi_precompile_close(void* module);

}  // namespace pobi
