#include "devices/cpu/resident.h"

#include <vector>

#include "core/kernel_faults.h"
#include "core/limits.h"
#include "devices/cpu/faults.h"

namespace pobi::cpu {
namespace {

constexpr size_t kPage = 4096;

// A GPU often lets a block read past its shared memory, into what other blocks of the processor own.
constexpr size_t kSharedSlack = 64 << 10;

// Shared memory comes last, so that an index that is far too large faults and spoils no frame.
KernelWorkspace lend_workspace(const KernelLaunch& launch, const KernelImageHeader& image, uint32_t processor,
                               size_t slot) {
  thread_local std::vector<Mapping> slots;
  size_t threads = round_up(launch.block[0] * launch.block[1] * launch.block[2], kWarpSize);
  size_t frames = round_up(threads * image.frame_size, kPage) + kPage;
  size_t local = round_up(threads * launch.local_size, kPage) + kPage;
  size_t shared = round_up(size_t{image.shared_size} + launch.dynamic_shared_size, kPage);
  size_t size = frames + local + shared + kSharedSlack;
  if (slots.size() <= slot) slots.resize(slot + 1);
  if (slots[slot].size() < size) slots[slot] = Mapping::apart(size);
  char* start = slots[slot].data();
  char* shared_start = start + frames + local;
  // A masked access is many times slower if its idle lanes lie on a page that was never touched.
  shared_start[-1] = shared_start[shared] = 0;
  return {shared_start, start + frames, start, processor, false};
}

void advance(Shape& block, const uint32_t* grid) {
  if (++block[0] < grid[0]) return;
  block[0] = 0;
  if (++block[1] < grid[1]) return;
  block[1] = 0;
  ++block[2];
}

}  // namespace

Resident::Resident(const Image& image, const KernelLaunch& launch, Services& services, uint32_t processor,
                   size_t slot)
    : image_(image),
      launch_(launch),
      services_(services),
      workspace_(lend_workspace(launch, image.header, processor, slot)) {}

bool Resident::run(uint64_t begin, uint64_t end, const std::atomic<bool>& stop) {
  uint64_t row = begin / launch_.grid[0];
  block_ = {static_cast<uint32_t>(begin % launch_.grid[0]), static_cast<uint32_t>(row % launch_.grid[1]),
            static_cast<uint32_t>(row / launch_.grid[1])};
  blocks_left_ = end - begin;
  return resume(stop);
}

bool Resident::resume(const std::atomic<bool>& stop) {
  set_kernel_host(this);
  KernelStatus status = kKernelDone;
  if (auto fault = catch_fault([&] { status = run_blocks(stop); })) {
    throw error(Status::kIllegalAddress,
                fault->describe() + "; `pobi run --sanitize` finds the thread and the line");
  }
  if (status != kKernelDone && status != kKernelPaused) throw describe(status);
  return status == kKernelDone;
}

KernelStatus Resident::run_blocks(const std::atomic<bool>& stop) {
  KernelEntry entry = image_.entry();
  for (; blocks_left_ > 0 && !stop.load(std::memory_order_relaxed) && !services_.cancelled();
       --blocks_left_) {
    KernelStatus status = entry(&launch_, &workspace_, block_[0], block_[1], block_[2]);
    workspace_.resumes = status == kKernelPaused;
    if (status != kKernelDone) return status;
    advance(block_, launch_.grid);
  }
  return kKernelDone;
}

Error Resident::error(Status status, const std::string& cause) const {
  return Error(status, "kernel " + demangle(image_.kernel) + ", block (" + std::to_string(block_[0]) + ", " +
                           std::to_string(block_[1]) + ", " + std::to_string(block_[2]) + "): " + cause);
}

Error Resident::describe(KernelStatus status) const {
  const Error fault = describe_fault(status);
  return error(fault.status(), fault.what());
}

}  // namespace pobi::cpu
