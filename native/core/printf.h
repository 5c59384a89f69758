#pragma once

#include <string>

namespace pobi {

struct Formatted {
  std::string text;
  int argument_count = 0;
};

// Device printf. `arguments` holds the promoted values in order, each aligned to its size.
Formatted format_packed(const char* format, const char* arguments);

}  // namespace pobi
