// The sanitizer's part in one launch, and its entry points.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/kernel_abi.h"
#include "core/services.h"
#include "core/status.h"
#include "devices/cpu/sanitizer/sites.h"

namespace pobi::cpu {
class Image;
}

namespace pobi::cpu::sanitizer {

class BlockCheck;

class LaunchCheck {
 public:
  LaunchCheck(const Image& image, const KernelLaunch& launch, Services& services);
  ~LaunchCheck();

  // Call it when the blocks are done. Throws the error that CUDA has for the first fault.
  void finish() const;

  // The launch will fail, but goes on for now, so that one run finds as much as it can.
  void fault(Status status);
  bool has_fault() const { return fault_ != Status::kSuccess; }
  void spend_patience();

  // Ends each block at its next event.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_.load(std::memory_order_relaxed); }

  BlockCheck& block_in(const KernelWorkspace* workspace);

  const Image& image;
  const SiteTable& table;
  const KernelLaunch& launch;
  Services& services;
  const uint32_t block_threads;
  const uint32_t shared_size;

 private:
  std::atomic<Status> fault_{Status::kSuccess};
  std::atomic<uint64_t> patience_spent_{0};
  std::atomic<bool> stopped_{false};
  std::mutex mutex_;
  std::map<const KernelWorkspace*, std::unique_ptr<BlockCheck>> blocks_;
};

// The KernelEntry of every sanitized image. It finds the image through KernelLaunch::check.
KernelStatus run_block(const KernelLaunch* launch, const KernelWorkspace* workspace, uint32_t x, uint32_t y,
                       uint32_t z);

// The import pobi_sanitize.
void take_event(uint64_t site, uint32_t first_thread, uint32_t lanes, uint64_t* operands);

}  // namespace pobi::cpu::sanitizer
