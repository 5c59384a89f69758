// What compiled code depends on besides the request: the compiler, and the processor that it compiles for.
#pragma once

#include <string>

#include "jit/wire.h"

namespace pobi::jit {

// Reads the stamps of `pobi/jit/stamps.py`, and says whether all their files are still as they were.
bool files_are_unchanged(Reader& stamps);

// Starts the worker only if the compiler's files are new or have changed; see `pobi/jit/identity.py`.
std::string compiler_version();

// The processor's model and features. Machines that share a home folder share a cache.
const std::string& processor_identity();

}  // namespace pobi::jit
