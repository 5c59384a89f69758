// Each thread runs one block at a time, unless blocks wait for others that have not started. A block can be
// left while it polls, so a thread then keeps several *residents* and gives them turns.
#include "devices/cpu/grid.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <optional>

#include "core/limits.h"
#include "core/threads.h"
#include "devices/cpu/faults.h"
#include "devices/cpu/resident.h"
#include "devices/cpu/sanitizer/launch_check.h"

namespace pobi::cpu {
namespace {

constexpr uint32_t kStackFactor = 4;  // see KernelLaunch::local_size

// Less work than this is done before a helper could join in.
constexpr uint64_t kBriefNs = 10'000;
constexpr uint32_t kBriefLaunchesToTrust = 3;

// A thread whose blocks poll offers its core to others this often.
constexpr uint64_t kYieldAfterNs = 20'000;

// The grid has stalled if no block has started for this long, though some are left. A kernel that has stalled
// once, as one with a barrier over the grid does on every launch, gets less patience.
constexpr uint64_t kStalledAfterNs = 20'000'000;
constexpr uint64_t kImpatience = 100;

// As many blocks as a multiprocessor holds, which is the most that a program may expect to run at once.
constexpr uint32_t kMaxResidentsPerProcessor = 32;
constexpr uint32_t kLeastResidentLimit = 256;

class GridJob final : public Job {
 public:
  GridJob(const Image& image, const KernelLaunch& launch, uint64_t blocks, Services& services,
          Workers& workers)
      : Job(blocks, image.header.flags & kPolls ? 1 : UINT64_MAX, workers.threads()),
        image_(image),
        launch_(launch),
        services_(services),
        workers_(workers),
        residents_per_thread_(launch.grid_workspace ? (blocks - 1) / workers.threads() + 1 : 1) {}

  // Called by the stream's thread. With `alone`, helpers are called in only if the work proves long.
  // Returns whether it was brief.
  bool lead(bool alone);

  void work(uint32_t processor) noexcept override;

 private:
  class Runner;

  void share();
  void fail(Error error);
  void make_room_if_stalled(uint64_t now);
  bool stopped() const { return failed_.load(std::memory_order_relaxed) || services_.cancelled(); }

  const Image& image_;
  const KernelLaunch& launch_;
  Services& services_;
  Workers& workers_;
  bool shared_ = false;
  std::atomic<bool> failed_{false};
  std::atomic<uint32_t> residents_per_thread_;

  std::mutex mutex_;
  std::optional<Error> failure_;
  uint64_t last_claimed_ = 0;
  uint64_t last_progress_ns_ = 0;
};

// One thread's part in a job.
class GridJob::Runner {
 public:
  Runner(GridJob& job, uint32_t processor)
      : job_(job), processor_(processor), first_(job.image_, job.launch_, job.services_, processor, 0) {}

  // Returns how many blocks it took, which is zero when there are no more.
  uint64_t run_chunk() {
    std::optional<Chunk> chunk = job_.claim();
    if (!chunk) return 0;
    if (!first_.run(chunk->begin, chunk->end, job_.failed_)) take_turns();
    if (job_.stopped()) job_.abandon_unclaimed();
    return chunk->end - chunk->begin;
  }

 private:
  void take_turns() {
    std::vector<Resident*> polling{&first_};
    auto finishes = [&](Resident* resident) {
      if (polling.size() > 1) resident->rounds_per_turn = 1;
      if (!resident->resume(job_.failed_)) return false;
      vacant_.push_back(resident);
      return true;
    };
    last_yield_ns_ = now_ns();
    while (!polling.empty()) {
      if (job_.image_.header.flags & kPolls) {
        give_way();
        admit_blocks(polling);
      }
      polling.erase(std::remove_if(polling.begin(), polling.end(), finishes), polling.end());
    }
    vacant_.erase(std::remove(vacant_.begin(), vacant_.end(), &first_), vacant_.end());
  }

  void give_way() {
    uint64_t now = now_ns();
    if (now - last_yield_ns_ < kYieldAfterNs) return;
    sched_yield();
    job_.make_room_if_stalled(now);
    last_yield_ns_ = now_ns();
  }

  void admit_blocks(std::vector<Resident*>& polling) {
    for (size_t count = polling.size(); count < job_.residents_per_thread_; ++count) {
      std::optional<Chunk> chunk = job_.claim();
      if (!chunk) return;
      if (vacant_.empty()) vacant_.push_back(&add_resident());
      if (vacant_.back()->run(chunk->begin, chunk->end, job_.failed_)) continue;
      polling.push_back(vacant_.back());
      vacant_.pop_back();
    }
  }

  Resident& add_resident() {
    return others_.emplace_back(job_.image_, job_.launch_, job_.services_, processor_, others_.size() + 1);
  }

  GridJob& job_;
  const uint32_t processor_;
  Resident first_;
  std::list<Resident> others_;
  std::vector<Resident*> vacant_;
  uint64_t last_yield_ns_ = 0;
};

void GridJob::work(uint32_t processor) noexcept try {
  Runner runner(*this, processor);
  while (runner.run_chunk() > 0) continue;
} catch (const std::exception&) {
  fail(current_error());
}

void GridJob::share() {
  workers_.share(*this);
  shared_ = true;
}

bool GridJob::lead(bool alone) {
  uint64_t blocks = unclaimed();
  uint64_t done = 0;
  uint64_t busy_ns = 0;
  try {
    Runner runner(*this, 0);
    if (!alone) share();
    uint64_t start = now_ns();
    while (uint64_t count = runner.run_chunk()) {
      done += count;
      if (busy_ns > kBriefNs) continue;
      busy_ns = now_ns() - start;
      if (busy_ns > kBriefNs && !shared_ && unclaimed() > 0) share();
    }
  } catch (const std::exception&) {
    fail(current_error());
  }
  if (shared_) workers_.finish(*this);
  if (failure_) throw *failure_;
  return busy_ns <= kBriefNs && done > 0 && double(busy_ns) * blocks / done <= kBriefNs;
}

void GridJob::fail(Error error) {
  std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(error);
  failed_ = true;
  abandon_unclaimed();
}

// A GPU holds many blocks at once, and some programs make them wait for each other.
void GridJob::make_room_if_stalled(uint64_t now) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || unclaimed() == 0) return;
  if (claimed() == last_claimed_) {
    if (now < last_progress_ns_ + kStalledAfterNs / (image_.has_stalled ? kImpatience : 1)) return;
    image_.has_stalled = !launch_.grid_workspace;
    uint32_t limit = std::max(workers_.threads() * kMaxResidentsPerProcessor, kLeastResidentLimit);
    if (residents_per_thread_ * (helpers() + 1) < limit) residents_per_thread_ = 2 * residents_per_thread_;
  }
  last_claimed_ = claimed();
  last_progress_ns_ = now;
}

KernelLaunch describe_launch(const Launch& launch, const Image& image, const void* parameters,
                             uint32_t processors) {
  static std::atomic<uint64_t> launch_count{0};
  KernelLaunch described{};
  described.params = parameters;
  described.globals = launch.memory->globals.data();
  described.constants = launch.memory->constants;
  described.constants_size = launch.memory->constants_size;
  std::copy_n(launch.geometry.grid.begin(), 3, described.grid);
  std::copy_n(launch.geometry.block.begin(), 3, described.block);
  described.dynamic_shared_size = launch.geometry.dynamic_shared_size;
  uint32_t stack_size = image.header.flags & kUsesStack ? kStackFactor * launch.stack_size : 0;
  described.local_size = round_up(image.header.local_size + stack_size, 16);
  described.processor_count = processors;
  described.grid_id = ++launch_count;
  return described;
}

}  // namespace

void run_grid(const Image& image, const Launch& launch, Services& services, Workers& workers) {
  alignas(64) char parameters[kMaxParameterSize];
  std::memcpy(parameters, launch.parameters.data(), launch.parameters.size());
  KernelLaunch described = describe_launch(launch, image, parameters, workers.threads());
  alignas(64) GridWorkspace workspace;
  if (launch.geometry.cooperative) described.grid_workspace = &workspace;
  std::optional<sanitizer::LaunchCheck> check;
  if (image.sites) described.check = &check.emplace(image, described, services);
  claim_fault_signals();

  uint64_t blocks = volume(launch.geometry.grid);
  bool expected_brief = image.brief_launches >= kBriefLaunchesToTrust && blocks <= image.brief_blocks;
  bool alone = blocks == 1 || (expected_brief && !(image.header.flags & kPolls));
  if (!GridJob(image, described, blocks, services, workers).lead(alone)) {
    image.brief_launches = 0;
    image.brief_blocks = 0;
  } else if (!expected_brief) {
    ++image.brief_launches;
    image.brief_blocks = std::max<uint64_t>(image.brief_blocks, blocks);
  }
  if (check) check->finish();
}

}  // namespace pobi::cpu
