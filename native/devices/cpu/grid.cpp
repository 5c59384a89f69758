#include "devices/cpu/grid.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/limits.h"
#include "core/threads.h"
#include "devices/cpu/image.h"
#include "devices/cpu/imports.h"

namespace pobi::cpu {
namespace {

constexpr size_t kPage = 4096;
constexpr uint32_t kStackFactor = 4;  // see KernelLaunch::local_size

// Less work than this is done before a helper could join in.
constexpr uint64_t kBriefNs = 10'000;
constexpr uint32_t kBriefLaunchesToTrust = 3;

// A block that polls offers its core to others this often. When it has polled for long, it looks whether the
// grid has stalled: no block has started for a while, though some are left.
constexpr uint64_t kYieldAfterNs = 20'000;
constexpr uint64_t kStallCheckAfterNs = 2'000'000;
constexpr uint64_t kStalledAfterNs = 20'000'000;
// A kernel that has stalled once, as one with a barrier over the grid does on every launch, gets less
// patience.
constexpr uint64_t kImpatience = 100;

Error describe_fault(KernelStatus status, const std::string& kernel, const Shape& block) {
  std::string where = "kernel " + demangle(kernel) + ", block (" + std::to_string(block[0]) + ", " +
                      std::to_string(block[1]) + ", " + std::to_string(block[2]) + "): ";
  switch (status) {
    case kKernelAssert: return Error(Status::kAssert, where + "an assertion failed");
    case kKernelBadCall:
      return Error(Status::kInvalidProgramCounter,
                   where + "a call through a pointer that is no device function");
    case kKernelStackOverflow:
      return Error(
          Status::kStackError,
          where + "the stack overflowed; raise it with cudaDeviceSetLimit(cudaLimitStackSize, bytes)");
    case kKernelDeadlock:
      return Error(Status::kLaunchFailed, where + "its threads wait for each other at different barriers");
    default: return Error(Status::kLaunchFailed, where + "a thread executed a trap");
  }
}

// Each area has a page of slack, so a slight overrun does not reach the next.
KernelWorkspace lend_workspace(const KernelLaunch& launch, const KernelImageHeader& image,
                               uint32_t processor) {
  thread_local Mapping memory;
  size_t threads = round_up(launch.block[0] * launch.block[1] * launch.block[2], kWarpSize);
  size_t shared = round_up(size_t{image.shared_size} + launch.dynamic_shared_size, kPage) + kPage;
  size_t local = round_up(threads * launch.local_size, kPage) + kPage;
  size_t frames = round_up(threads * image.frame_size, kPage) + kPage;
  size_t size = kPage + shared + local + frames;
  if (memory.size() < size) memory = Mapping(size);
  char* start = memory.data() + kPage;
  // A masked access is many times slower if its idle lanes lie on a page that was never touched.
  start[-1] = start[shared - kPage] = 0;
  return {start, start + shared, start + shared + local, processor};
}

void advance(Shape& block, const uint32_t* grid) {
  if (++block[0] < grid[0]) return;
  block[0] = 0;
  if (++block[1] < grid[1]) return;
  block[1] = 0;
  ++block[2];
}

class GridJob final : public Job {
 public:
  GridJob(const Image& image, const KernelLaunch& launch, uint64_t blocks, Services& services,
          Workers& workers)
      : Job(blocks, image.header.flags & kPolls ? 1 : UINT64_MAX, workers.threads()),
        image_(image),
        launch_(launch),
        services_(services),
        workers_(workers) {}

  // Called by the stream's thread. With `alone`, helpers are called in only if the work proves long.
  // Returns whether it was brief.
  bool lead(bool alone);

  void work(uint32_t processor) noexcept override;

 private:
  class Runner;

  void share();
  void fail(Error error);
  void pause() const;
  void reinforce_if_stalled(uint64_t now);
  uint64_t patience(uint64_t ns) const { return image_.has_stalled ? ns / kImpatience : ns; }
  bool stopped() const { return failed_.load(std::memory_order_relaxed) || services_.cancelled(); }

  const Image& image_;
  const KernelLaunch& launch_;
  Services& services_;
  Workers& workers_;
  bool shared_ = false;
  std::atomic<bool> failed_{false};

  std::mutex mutex_;
  std::optional<Error> failure_;
  uint64_t last_claimed_ = 0;
  uint64_t last_progress_ns_ = 0;
};

// One thread's part in a job.
class GridJob::Runner final : public KernelHost {
 public:
  Runner(GridJob& job, uint32_t processor)
      : job_(job), workspace_(lend_workspace(job.launch_, job.image_.header, processor)) {
    set_kernel_host(this);
  }

  // Returns how many blocks it took, which is zero when there are no more.
  uint64_t run_chunk() {
    std::optional<Chunk> chunk = job_.claim();
    if (!chunk) return 0;
    const KernelLaunch& launch = job_.launch_;
    KernelEntry entry = job_.image_.entry();
    uint64_t row = chunk->begin / launch.grid[0];
    Shape block{static_cast<uint32_t>(chunk->begin % launch.grid[0]),
                static_cast<uint32_t>(row % launch.grid[1]), static_cast<uint32_t>(row / launch.grid[1])};
    polling_since_ns_ = 0;
    for (uint64_t number = chunk->begin; number < chunk->end && !job_.stopped(); ++number) {
      KernelStatus status = entry(&launch, &workspace_, block[0], block[1], block[2]);
      if (status != kKernelDone && status != kKernelCancelled) {
        job_.fail(describe_fault(status, job_.image_.kernel, block));
      }
      advance(block, launch.grid);
    }
    if (job_.stopped()) job_.abandon_unclaimed();
    return chunk->end - chunk->begin;
  }

  Services& services() override { return job_.services_; }

  // Called very often, also by loops that do real work as they poll, so it seldom pauses.
  bool idle() override {
    constexpr uint32_t kRoundsPerLook = 32;
    if (++rounds_ % kRoundsPerLook != 0) return false;
    uint64_t now = now_ns();
    if (polling_since_ns_ == 0) polling_since_ns_ = last_pause_ns_ = now;
    if (now - last_pause_ns_ > kYieldAfterNs) {
      job_.pause();
      if (now - polling_since_ns_ > job_.patience(kStallCheckAfterNs)) job_.reinforce_if_stalled(now);
      last_pause_ns_ = now_ns();
    }
    return job_.stopped();
  }

 private:
  GridJob& job_;
  const KernelWorkspace workspace_;
  uint32_t rounds_ = 0;
  uint64_t polling_since_ns_ = 0;
  uint64_t last_pause_ns_ = 0;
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

// With more threads than cores, each naps for long enough that together they use no more than the cores.
void GridJob::pause() const {
  uint32_t threads_per_core = helpers() / workers_.threads() + 1;
  if (threads_per_core == 1) {
    sched_yield();
  } else {
    usleep((threads_per_core - 1) * kYieldAfterNs / 1000);
  }
}

// A GPU holds many blocks at once, and some programs make them wait for each other.
void GridJob::reinforce_if_stalled(uint64_t now) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || unclaimed() == 0) return;
  if (claimed() == last_claimed_) {
    if (now < last_progress_ns_ + patience(kStalledAfterNs)) return;
    image_.has_stalled = true;
    workers_.reinforce(*this);
  }
  last_claimed_ = claimed();
  last_progress_ns_ = now;
}

KernelLaunch describe_launch(const Launch& launch, const Image& image, const void* parameters,
                             uint32_t processors) {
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
  return described;
}

}  // namespace

void run_grid(const Launch& launch, Services& services, Workers& workers) {
  const auto& image = static_cast<const Image&>(*launch.executable);
  alignas(64) char parameters[kMaxParameterSize];
  std::memcpy(parameters, launch.parameters.data(), launch.parameters.size());
  KernelLaunch described = describe_launch(launch, image, parameters, workers.threads());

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
}

}  // namespace pobi::cpu
