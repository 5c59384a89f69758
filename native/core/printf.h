#pragma once

#include <string>

namespace pobi {

struct Formatted {
  std::string text;
  int argument_count = 0;
};

// Asked before each read through a kernel's pointer. What it refuses is not read.
class PrintfMemory {
 public:
  virtual bool can_read(const char* bytes, size_t size) = 0;
  virtual bool can_read_text(const char* text, size_t limit) = 0;

 protected:
  ~PrintfMemory() = default;
};

// Device printf. `arguments` holds the promoted values in order, each aligned to its size.
Formatted format_packed(const char* format, const char* arguments, PrintfMemory* memory = nullptr);

}  // namespace pobi
