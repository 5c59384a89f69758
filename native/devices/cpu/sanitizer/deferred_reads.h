// Between two barriers, most of what a kernel reads is not written at all. Such reads are only listed here, a
// warp at a time, and go into the shadow if a write comes near them after all.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "devices/cpu/sanitizer/shadow.h"

namespace pobi::cpu::sanitizer {

using Offsets = std::array<uint32_t, kWarpSize>;  // into shared memory, by lane

// A bit for each of up to 64 equal parts of shared memory.
using Zones = uint64_t;

class DeferredReads {
 public:
  explicit DeferredReads(uint32_t shared_size) {
    while ((uint64_t{64} << zone_bits_) < shared_size) ++zone_bits_;
  }

  Zones zones_of(uint32_t begin, uint32_t end) const {
    return (Zones{2} << ((end - 1) >> zone_bits_)) - (Zones{1} << (begin >> zone_bits_));
  }

  Zones zones_of(const Touch& read, const Offsets& offsets) const {
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;
    for (uint32_t lane : EachLane{read.group.lanes}) {
      lowest = std::min(lowest, offsets[lane]);
      highest = std::max(highest, offsets[lane]);
    }
    return zones_of(lowest, highest + read.site->size);
  }

  bool is_full() const { return reads_.size() == kMostReads; }
  bool has_any_in(Zones zones) const { return read_zones_ & zones; }
  void note_write(Zones zones) { written_zones_ |= zones; }

  bool try_add(const Touch& read, const Offsets& offsets, Zones zones) {
    if (is_full() || (written_zones_ & zones)) return false;
    reads_.push_back({read, offsets});
    read_zones_ |= zones;
    return true;
  }

  template <class Visit>
  void drain(Visit visit) {
    for (const Read& read : reads_) visit(read.touch, read.offsets);
    reads_.clear();
    read_zones_ = 0;
  }

  void forget() {
    reads_.clear();
    read_zones_ = written_zones_ = 0;
  }

 private:
  static constexpr size_t kMostReads = 8192;

  struct Read {
    Touch touch;
    Offsets offsets;
  };

  uint32_t zone_bits_ = 0;
  Zones read_zones_ = 0;
  Zones written_zones_ = 0;
  std::vector<Read> reads_;
};

}  // namespace pobi::cpu::sanitizer
