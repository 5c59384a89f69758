// A place for one running block: its memory, and the calls into its kernel.
#pragma once

#include "core/kernel_abi.h"
#include "core/status.h"
#include "devices/cpu/image.h"
#include "devices/cpu/imports.h"

namespace pobi::cpu {

class Resident final : public KernelHost {
 public:
  // The residents that a thread has at one time need different `slot`s, counted from zero.
  Resident(const Image& image, const KernelLaunch& launch, Services& services, uint32_t processor,
           size_t slot);

  // Runs the blocks numbered from `begin` to `end`. Stops early, and returns false, in a block that polls.
  // Throws the kernel's faults.
  bool run(uint64_t begin, uint64_t end, const std::atomic<bool>& stop);

  // Goes on with that block and the rest.
  bool resume(const std::atomic<bool>& stop);

  // How many rounds of polling a call may last.
  uint32_t rounds_per_turn = 32;

  Services& services() override { return services_; }
  bool idle() override { return ++rounds_ % rounds_per_turn == 0; }

 private:
  KernelStatus run_blocks(const std::atomic<bool>& stop);
  Error error(Status status, const std::string& cause) const;
  Error describe(KernelStatus status) const;

  const Image& image_;
  const KernelLaunch& launch_;
  Services& services_;
  KernelWorkspace workspace_;
  Shape block_{};
  uint64_t blocks_left_ = 0;
  uint32_t rounds_ = 0;
};

}  // namespace pobi::cpu
