// Integer types, bit fields, and the error that stops a kernel.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace emulator {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i64 = int64_t;
using u128 = unsigned __int128;
using i128 = __int128;

struct Field {
  unsigned start;
  unsigned bits;

  constexpr u32 operator()(u128 word) const { return (word >> start) & ((u64(1) << bits) - 1); }
};

// What hardware would refuse, stop at or silently get wrong, or what the emulator does not know.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char* format, ...);

}  // namespace emulator
