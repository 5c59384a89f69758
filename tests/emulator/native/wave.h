// The state of one wave.
#pragma once

#include <vector>

#include "opcode.h"

namespace emulator {

class AddressSpace;

// The codes of operands (RDNA3 manual, table 26)
enum OperandCode : unsigned {
  kVcc = 106,
  kNull = 124,
  kM0 = 125,
  kExec = 126,
  kZero = 128,
  kDpp8 = 233,
  kDpp8FetchInactive = 234,
  kSharedBase = 235,
  kPrivateLimit = 238,
  kFirstFloat = 240,
  kDpp16 = 250,
  kScc = 253,
  kLiteral = 255,
  kFirstVgpr = 256,
};

// Where flat addresses mean LDS and scratch. Each aperture is 4 GB.
constexpr u64 kSharedAperture = u64(1) << 48;
constexpr u64 kPrivateAperture = u64(2) << 48;

// What hardware leaves undefined holds this, so that code which depends on it shows.
constexpr u32 kPoison = 0xcdcdcdcd;

namespace mode {
constexpr Field rounding{0, 4};  // two bits for floats, then two for doubles and halves
constexpr Field denormals{4, 4};
constexpr Field clamps_nan{8, 1};
constexpr Field ieee{9, 1};
}  // namespace mode

struct Wave {
  enum State { kRunning, kSleeping, kAtBarrier, kEnded };

  State state = kRunning;
  unsigned size;
  u64 pc;  // of the next instruction
  u32 mode;
  bool scc = true;
  u32 sgprs[kZero];
  unsigned vgpr_count;
  std::vector<u32> vgprs;  // all lanes of v0, then of v1

  AddressSpace* memory;
  std::vector<u8>* lds;
  std::vector<u8> scratch;  // all of lane 0's, then lane 1's
  u32 scratch_per_lane;

  u32* vgpr(u64 number) {
    if (number >= vgpr_count) fail("v%lu is beyond the descriptor's %u registers", number, vgpr_count);
    return &vgprs[number * size];
  }

  u32& sgpr(u64 number) {
    if (number >= kVcc) fail("there is no s%lu", number);
    return sgprs[number];
  }

  u64 pair(unsigned first) const { return first == kNull ? 0 : sgprs[first] | u64(sgprs[first + 1]) << 32; }

  void set(unsigned code, u32 value) {
    if (code != kNull) sgprs[code] = value;
  }

  void set_pair(unsigned first, u64 value) {
    if (first == kNull) return;
    sgprs[first] = value;
    sgprs[first + 1] = value >> 32;
  }

  // A bit for each lane
  u64 mask(unsigned first) const { return size == 32 ? sgprs[first] : pair(first); }
  void set_mask(unsigned first, u64 value) { size == 32 ? set(first, value) : set_pair(first, value); }
  u64 all_lanes() const { return ~u64(0) >> (64 - size); }
  bool is_ieee() const { return mode::ieee(mode); }
};

}  // namespace emulator
