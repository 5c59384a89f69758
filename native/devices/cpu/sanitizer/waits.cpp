#include "devices/cpu/sanitizer/waits.h"

#include <algorithm>

namespace pobi::cpu::sanitizer {
namespace {

// A block is stuck when nothing has differed over this many looks, between which every thread has had a turn.
constexpr uint32_t kSpinsPerLook = 256;
constexpr uint32_t kStillLooksWhenStuck = 8;

constexpr size_t kMostPositionsShown = 8;

}  // namespace

void Waits::start() {
  warps_.fill({});
  for (uint32_t first = 0; first < threads_.size(); first += kWarpSize) {
    uint32_t count = threads_.size() - first;
    warps_[first / kWarpSize].live = count >= kWarpSize ? ~Lanes{0} : lane_bit(count) - 1;
  }
  aligned_barrier_ = rival_barrier_ = nullptr;
  note_progress();
}

void Waits::end(KernelStatus status) {
  if (status == kKernelDone) leave_barrier();
  if (status != kKernelDeadlock) return;
  for (uint32_t index = 0; index < kMaxWarps; ++index) {
    Group stuck{index, warps_[index].at_warp_op};
    if (!stuck.lanes) continue;
    const Site* site = threads_[stuck.thread(first_lane(stuck.lanes))].wait;
    return report_deadlock("a warp operation waits for lanes that never come", site);
  }
}

void Waits::arrive(const Site& site, Group group) {
  for (uint32_t lane : EachLane{group.lanes}) threads_[group.thread(lane)].wait = &site;
  if (group.lanes & ~warps_[group.warp].spinning) note_progress();
}

void Waits::reach_barrier(const Site& site, Group group) {
  arrive(site, group);
  warps_[group.warp].at_barrier |= group.lanes;
  if (!site.aligned) return;
  if (!aligned_barrier_) aligned_barrier_ = &site;
  // Our own inlining can make several sites of one instruction.
  if (site.ptx_line != aligned_barrier_->ptx_line) rival_barrier_ = &site;
}

void Waits::leave_barrier() {
  if (rival_barrier_) report_deadlock("threads wait at different barriers", aligned_barrier_, rival_barrier_);
  aligned_barrier_ = rival_barrier_ = nullptr;
  for (Warp& warp : warps_) warp.at_barrier = 0;
  clocks_.pass_barrier();
}

void Waits::reach_warp_op(const Site& site, Group group, const uint64_t* members) {
  arrive(site, group);
  warps_[group.warp].at_warp_op |= group.lanes;
  for (uint32_t lane : EachLane{group.lanes}) threads_[group.thread(lane)].members = members[lane];
}

void Waits::leave_warp_ops(Group group) {
  Warp& warp = warps_[group.warp];
  while (Lanes leaving = group.lanes & warp.at_warp_op) {
    uint32_t lane = first_lane(leaving);
    Lanes met = (threads_[group.thread(lane)].members & warp.at_warp_op) | lane_bit(lane);
    warp.at_warp_op &= ~met;
    clocks_.meet({group.warp, met}, (warp.live & ~met) == 0);
  }
}

void Waits::spin(const Site& site, Group group, const uint64_t* digests) {
  Warp& warp = warps_[group.warp];
  bool repeats = (group.lanes & ~warp.spinning) == 0;
  for (uint32_t lane : EachLane{group.lanes}) {
    Thread& thread = threads_[group.thread(lane)];
    repeats &= thread.loop == &site && thread.digest == digests[lane];
    thread.loop = &site;
    thread.digest = digests[lane];
  }
  warp.spinning |= group.lanes;
  if (!repeats) return note_progress();
  warp.repeating |= group.lanes;
  if (++idle_spins_ % kSpinsPerLook == 0) look_for_stall();
}

void Waits::stop_spinning(Group group) {
  warps_[group.warp].spinning &= ~group.lanes;
  note_progress();
}

void Waits::exit(Group group) {
  warps_[group.warp].live &= ~group.lanes;
  note_progress();
}

void Waits::look_for_stall() {
  auto is_idle = [](const Warp& warp) {
    return !(warp.live & ~(warp.repeating | warp.at_barrier | warp.at_warp_op));
  };
  if (!std::all_of(warps_.begin(), warps_.end(), is_idle)) return;
  for (Warp& warp : warps_) warp.repeating = 0;
  still_looks_ = memory_has_changed() ? 0 : still_looks_ + 1;
  if (still_looks_ < kStillLooksWhenStuck) return;
  for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
    const Warp& warp = warps_[thread / kWarpSize];
    if (!(warp.live & warp.spinning & lane_bit(thread % kWarpSize))) continue;
    return report_deadlock("threads wait for shared memory that no thread will write", threads_[thread].loop);
  }
}

bool Waits::memory_has_changed() {
  std::string memory;
  for (Range range : {bounds_.shared(), bounds_.all_local()}) {
    memory.append(reinterpret_cast<const char*>(range.start), range.size);
  }
  memory.swap(last_memory_);
  return memory != last_memory_;
}

// Null for a thread that has exited, or that has yet to come to a wait.
const Site* Waits::position(uint32_t thread) const {
  const Warp& warp = warps_[thread / kWarpSize];
  Lanes own = warp.live & lane_bit(thread % kWarpSize);
  if (own & (warp.at_barrier | warp.at_warp_op)) return threads_[thread].wait;
  return own & warp.spinning ? threads_[thread].loop : nullptr;
}

void Waits::report_deadlock(const char* problem, const Site* site, const Site* other) {
  reporter_.report(
      {Severity::kError, problem, site, other},
      [problem] { return std::string("deadlock: ") + problem + ","; },
      [this] { return Reporter::line("in " + reporter_.block_name() + ":") + describe_positions(); });
  reporter_.check.fault(Status::kLaunchFailed);
  reporter_.check.stop();
}

std::string Waits::describe_positions() const {
  struct Crowd {
    std::string doing;
    uint32_t first;
    uint32_t count;
  };
  std::vector<Crowd> crowds;
  for (uint32_t thread = 0; thread < threads_.size(); ++thread) {
    const Site* site = position(thread);
    if (!site) continue;
    std::string doing = site->event == Event::kBarrier ? "at the barrier" : "polling";
    if (site->event == Event::kWarpOp)
      doing = "at the warp operation with mask " + hexadecimal(threads_[thread].members);
    doing += " at " + reporter_.place(*site);
    auto crowd =
        std::find_if(crowds.begin(), crowds.end(), [&](const Crowd& known) { return known.doing == doing; });
    if (crowd == crowds.end()) crowd = crowds.insert(crowd, {doing, thread, 0});
    ++crowd->count;
  }
  std::string text;
  for (size_t index = 0; index < std::min(crowds.size(), kMostPositionsShown); ++index) {
    const Crowd& crowd = crowds[index];
    std::string others = crowd.count > 1 ? " and " + counted(crowd.count - 1, "other") : "";
    text += Reporter::line(reporter_.thread_name(crowd.first) + others + ": " + crowd.doing);
  }
  return crowds.size() > kMostPositionsShown ? text + Reporter::line("and more, elsewhere") : text;
}

}  // namespace pobi::cpu::sanitizer
