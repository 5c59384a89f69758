// Which accesses of a block's threads are ordered before which.
//
// The block has one *time*, which moves on whenever a thread passes its past to others. An access is ordered
// before a thread's present if it is no later than what that thread has learnt of the access's thread. Block
// barriers order everything, so each starts a new *epoch*, and only the present epoch is of interest.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "devices/cpu/sanitizer/lanes.h"

namespace pobi::cpu::sanitizer {

class Clocks {
 public:
  explicit Clocks(uint32_t threads) : warps_((threads + kWarpSize - 1) / kWarpSize) {}

  uint32_t now() const { return now_; }
  uint64_t epoch() const { return epoch_; }

  // Those of `earlier` whose access at `time` is not ordered before what `thread` does now.
  Lanes unordered(Group earlier, uint32_t time, uint32_t thread) const;

  void pass_barrier();
  void meet(Group group, bool is_whole_warp);
  void fence(uint32_t thread);

  // For atomic and volatile accesses. A write passes on what came before its thread's last fence, or all
  // that came before it if it `releases`. A read learns all that was passed on at its address.
  void read(uint32_t thread, uint64_t address);
  void write(uint32_t thread, uint64_t address, bool releases);

 private:
  // A time for each thread of the block, or null for none. Threads that know the same share one.
  using Times = std::shared_ptr<const std::vector<uint32_t>>;
  using LaneTimes = std::array<uint32_t, kWarpSize>;

  struct Thread {
    Times acquired;
    Times fenced;
  };

  void tick();
  Thread& state_of(uint32_t thread);
  Times past_of(uint32_t thread);
  Times join(const Times& first, const Times& second);
  void share_lane_times(Group group);

  const uint32_t warps_;
  uint32_t now_ = 1;
  uint64_t epoch_ = 1;

  // Most kernels need only the first of these, so the others are empty until they are needed.
  std::array<uint32_t, kMaxWarps> met_{};  // when each warp last met as a whole
  std::vector<LaneTimes> lane_times_;      // for each thread, from meetings of part of its warp
  std::vector<Thread> threads_;
  std::unordered_map<uint64_t, Times> released_;  // by address

  // The lanes of a warp usually ask for the same join.
  Times last_first_, last_second_, last_join_;
};

}  // namespace pobi::cpu::sanitizer
