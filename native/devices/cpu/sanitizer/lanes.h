// The lanes of a warp, as the bits of a mask.
#pragma once

#include <cstdint>

#include "core/limits.h"

namespace pobi::cpu::sanitizer {

using Lanes = uint32_t;

constexpr uint32_t kMaxWarps = kMaxBlockThreads / kWarpSize;

constexpr Lanes lane_bit(uint32_t lane) { return Lanes{1} << lane; }
constexpr uint32_t first_lane(Lanes lanes) { return __builtin_ctz(lanes); }

// for (uint32_t lane : EachLane{lanes})
struct EachLane {
  Lanes rest;

  EachLane begin() const { return *this; }
  EachLane end() const { return {0}; }
  uint32_t operator*() const { return first_lane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator!=(EachLane other) const { return rest != other.rest; }
};

// Some threads of one warp.
struct Group {
  uint32_t warp;
  Lanes lanes;

  uint32_t thread(uint32_t lane) const { return warp * kWarpSize + lane; }
  Group only(uint32_t lane) const { return {warp, lane_bit(lane)}; }
};

}  // namespace pobi::cpu::sanitizer
