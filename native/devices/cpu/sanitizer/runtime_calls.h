// Checks a thread's calls to free and printf.
#pragma once

#include "devices/cpu/sanitizer/bounds.h"

namespace pobi::cpu::sanitizer {

// Frees the block, or reports why it cannot.
void checked_free(Reporter& reporter, const Site& site, uint32_t thread, uint64_t address);

// Whether the format, the arguments that it asks for, and the texts that they point to can all be read.
bool check_printf(Bounds& bounds, const Site& site, uint32_t thread, uint64_t format, uint64_t arguments);

}  // namespace pobi::cpu::sanitizer
