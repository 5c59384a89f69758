// Which global addresses a kernel may use, and what is wrong with the others.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "devices/cpu/sanitizer/sites.h"

namespace pobi::cpu::sanitizer {

struct Range {
  uint64_t start = 0;
  uint64_t size = 0;
  Space space = Space::kGlobal;
  bool writable = true;

  bool holds(uint64_t address, uint64_t length = 1) const {
    return address - start < size && length <= size - (address - start);
  }

  // Such as "is 4 bytes past the end of " or "is 8 bytes into ".
  std::string relation(uint64_t address, uint64_t length) const;
};

// The live allocation that holds an address, or an empty range.
Range global_range(uint64_t address);

struct Diagnosis {
  const char* problem;                       // a literal, such as "out-of-bounds"
  std::function<std::string()> explanation;  // goes on from "the address "
};

inline constexpr char kOutOfBounds[] = "out-of-bounds";

// For an access that `global_range` does not hold.
Diagnosis diagnose_global(uint64_t address, uint64_t length);

}  // namespace pobi::cpu::sanitizer
