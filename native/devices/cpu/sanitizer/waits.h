// Follows where each thread of a block waits, tells the clocks who has met whom, and finds deadlocks.
//
// A thread announces a wait before it starts. Its next event shows that the wait is over.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "devices/cpu/sanitizer/bounds.h"
#include "devices/cpu/sanitizer/clocks.h"

namespace pobi::cpu::sanitizer {

class Waits {
 public:
  Waits(Reporter& reporter, const Bounds& bounds, Clocks& clocks)
      : reporter_(reporter), bounds_(bounds), clocks_(clocks), threads_(reporter.check.block_threads) {}

  void start();
  void end(KernelStatus status);

  // Call this first for every event.
  void resume(Group group) {
    const Warp& warp = warps_[group.warp];
    if (group.lanes & warp.at_barrier) leave_barrier();
    if (group.lanes & warp.at_warp_op) leave_warp_ops(group);
  }

  void reach_barrier(const Site& site, Group group);
  void reach_warp_op(const Site& site, Group group, const uint64_t* members);
  void spin(const Site& site, Group group, const uint64_t* digests);
  void stop_spinning(Group group);
  void exit(Group group);

  // Something happened that could free a spinning thread, and that the block's memory would not show.
  void note_progress() { idle_spins_ = still_looks_ = 0; }

 private:
  struct Warp {
    Lanes live = 0;
    Lanes at_barrier = 0;
    Lanes at_warp_op = 0;
    Lanes spinning = 0;
    Lanes repeating = 0;  // went round the same way again since the last look
  };

  struct Thread {
    const Site* wait = nullptr;
    Lanes members = 0;
    const Site* loop = nullptr;
    uint64_t digest = 0;
  };

  void arrive(const Site& site, Group group);
  void leave_barrier();
  void leave_warp_ops(Group group);
  void look_for_stall();
  bool memory_has_changed();
  const Site* position(uint32_t thread) const;
  void report_deadlock(const char* problem, const Site* site, const Site* other = nullptr);
  std::string describe_positions() const;

  Reporter& reporter_;
  const Bounds& bounds_;
  Clocks& clocks_;
  std::array<Warp, kMaxWarps> warps_;
  std::vector<Thread> threads_;

  const Site* aligned_barrier_ = nullptr;
  const Site* rival_barrier_ = nullptr;

  uint32_t idle_spins_ = 0;
  uint32_t still_looks_ = 0;
  std::string last_memory_;
};

}  // namespace pobi::cpu::sanitizer
