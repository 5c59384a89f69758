#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "jit/system.h"

namespace pobi::jit {

// Tells whether memory can be read, without a fault if it cannot. Programs hand over images with no size,
// and the sizes inside an image may be wrong. The kernel does the reading: a write to a pipe fails
// politely, and works in sandboxes that forbid process_vm_readv and hide /proc.
class MemoryProbe {
 public:
  MemoryProbe();

  bool can_read(const char* start, uint64_t size);

  // Reads no further than the first byte that differs.
  bool starts_with(const char* start, std::string_view prefix);

  // The bytes before the first zero, if there is one in readable memory.
  std::optional<std::string_view> c_string(const char* start);

 private:
  Descriptor read_end_;
  Descriptor write_end_;
};

}  // namespace pobi::jit
