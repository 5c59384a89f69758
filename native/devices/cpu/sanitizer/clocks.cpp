#include "devices/cpu/sanitizer/clocks.h"

#include <algorithm>

namespace pobi::cpu::sanitizer {
namespace {

void raise_to(uint32_t* times, const uint32_t* others, size_t count) {
  for (size_t index = 0; index < count; ++index) times[index] = std::max(times[index], others[index]);
}

}  // namespace

Lanes Clocks::unordered(Group earlier, uint32_t time, uint32_t thread) const {
  Lanes lanes = earlier.lanes;
  const uint32_t* from_warp = nullptr;
  if (earlier.warp == thread / kWarpSize) {
    if (time <= met_[earlier.warp]) return 0;
    lanes &= ~lane_bit(thread % kWarpSize);
    if (!lane_times_.empty()) from_warp = lane_times_[thread].data();
  }
  const std::vector<uint32_t>* acquired = threads_.empty() ? nullptr : threads_[thread].acquired.get();
  if (!from_warp && !acquired) return lanes;
  for (uint32_t lane : EachLane{lanes}) {
    bool is_known =
        (from_warp && time <= from_warp[lane]) || (acquired && time <= (*acquired)[earlier.thread(lane)]);
    if (is_known) lanes &= ~lane_bit(lane);
  }
  return lanes;
}

void Clocks::pass_barrier() {
  ++epoch_;
  now_ = 1;
  met_.fill(0);
  lane_times_.clear();
  threads_.clear();
  if (!released_.empty()) released_ = {};
}

void Clocks::tick() {
  if (++now_ == UINT32_MAX) pass_barrier();
}

void Clocks::meet(Group group, bool is_whole_warp) {
  if (is_whole_warp) {
    met_[group.warp] = now_;
  } else {
    share_lane_times(group);
  }
  if (!threads_.empty()) {
    Times known;
    for (uint32_t lane : EachLane{group.lanes}) known = join(known, threads_[group.thread(lane)].acquired);
    for (uint32_t lane : EachLane{group.lanes}) threads_[group.thread(lane)].acquired = known;
  }
  tick();
}

void Clocks::share_lane_times(Group group) {
  lane_times_.resize(warps_ * kWarpSize);
  LaneTimes known{};
  for (uint32_t lane : EachLane{group.lanes}) {
    raise_to(known.data(), lane_times_[group.thread(lane)].data(), kWarpSize);
    known[lane] = now_;
  }
  for (uint32_t lane : EachLane{group.lanes}) lane_times_[group.thread(lane)] = known;
}

void Clocks::fence(uint32_t thread) {
  state_of(thread).fenced = past_of(thread);
  tick();
}

void Clocks::read(uint32_t thread, uint64_t address) {
  if (released_.empty()) return;
  auto released = released_.find(address);
  if (released == released_.end()) return;
  Times& acquired = state_of(thread).acquired;
  acquired = join(acquired, released->second);
}

void Clocks::write(uint32_t thread, uint64_t address, bool releases) {
  if (!releases && (threads_.empty() || !threads_[thread].fenced)) return;
  Times& released = released_[address];
  released = join(released, releases ? past_of(thread) : threads_[thread].fenced);
  if (releases) tick();
}

Clocks::Thread& Clocks::state_of(uint32_t thread) {
  threads_.resize(warps_ * kWarpSize);
  return threads_[thread];
}

Clocks::Times Clocks::past_of(uint32_t thread) {
  const Times& acquired = state_of(thread).acquired;
  std::vector<uint32_t> times = acquired ? *acquired : std::vector<uint32_t>(warps_ * kWarpSize);
  uint32_t warp = thread / kWarpSize;
  uint32_t* own_warp = &times[warp * kWarpSize];
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) own_warp[lane] = std::max(own_warp[lane], met_[warp]);
  if (!lane_times_.empty()) raise_to(own_warp, lane_times_[thread].data(), kWarpSize);
  times[thread] = now_;
  return std::make_shared<std::vector<uint32_t>>(std::move(times));
}

Clocks::Times Clocks::join(const Times& first, const Times& second) {
  if (!first || !second || first == second) return second ? second : first;
  if (first == last_first_ && second == last_second_) return last_join_;
  std::vector<uint32_t> times = *first;
  raise_to(times.data(), second->data(), times.size());
  if (times == *second) {
    last_join_ = second;
  } else {
    last_join_ = times == *first ? first : std::make_shared<std::vector<uint32_t>>(std::move(times));
  }
  last_first_ = first;
  last_second_ = second;
  return last_join_;
}

}  // namespace pobi::cpu::sanitizer
