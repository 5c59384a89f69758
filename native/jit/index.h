#pragma once

#include <string_view>

#include "jit/client.h"

namespace pobi::jit {

// Reads what `pobi/jit/index.py` wrote.
ModuleIndex decode_index(std::string_view payload);

}  // namespace pobi::jit
