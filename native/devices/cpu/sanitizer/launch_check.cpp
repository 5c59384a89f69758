#include "devices/cpu/sanitizer/launch_check.h"

#include <cfenv>
#include <csetjmp>

#include "devices/cpu/image.h"
#include "devices/cpu/sanitizer/block_check.h"

namespace pobi::cpu::sanitizer {
namespace {

// A bad read gives zero and a bad write is lost, and either can keep a loop going for ever. So once there is
// a fault, only so many more faults and rounds of polling are allowed.
constexpr uint64_t kPatience = 100'000;

struct RunningBlock {
  LaunchCheck& launch;
  BlockCheck& block;
  std::jmp_buf escape;
};

thread_local RunningBlock* running = nullptr;

}  // namespace

LaunchCheck::LaunchCheck(const Image& image, const KernelLaunch& launch, Services& services)
    : image(image),
      table(*image.sites),
      launch(launch),
      services(services),
      block_threads(launch.block[0] * launch.block[1] * launch.block[2]),
      shared_size(image.header.shared_size + launch.dynamic_shared_size) {}

LaunchCheck::~LaunchCheck() = default;

void LaunchCheck::finish() const { require(!has_fault(), fault_); }

void LaunchCheck::fault(Status status) {
  Status none = Status::kSuccess;
  fault_.compare_exchange_strong(none, status);
  spend_patience();
}

void LaunchCheck::spend_patience() {
  if (++patience_spent_ >= kPatience) stop();
}

BlockCheck& LaunchCheck::block_in(const KernelWorkspace* workspace) {
  std::lock_guard lock(mutex_);
  std::unique_ptr<BlockCheck>& block = blocks_[workspace];
  if (!block) block = std::make_unique<BlockCheck>(*this);
  return *block;
}

KernelStatus run_block(const KernelLaunch* launch, const KernelWorkspace* workspace, uint32_t x, uint32_t y,
                       uint32_t z) {
  auto& check = *static_cast<LaunchCheck*>(launch->check);
  if (check.stopped()) return kKernelDone;
  RunningBlock current{check, check.block_in(workspace), {}};
  if (!workspace->resumes) current.block.start(*workspace, {x, y, z});
  running = &current;
  if (setjmp(current.escape) != 0) {
    std::fesetenv(FE_DFL_ENV);  // the kernel may have been flushing subnormals
    return kKernelDone;
  }
  KernelStatus status = check.image.compiled_entry()(launch, workspace, x, y, z);
  if (status == kKernelPaused) return status;
  current.block.end(status);
  if (status == kKernelDone || !check.has_fault()) return status;
  // A trap may only be an effect of the fault, so the fault is what the program is told of.
  check.stop();
  return kKernelDone;
}

void take_event(uint64_t site, uint32_t first_thread, uint32_t lanes, uint64_t* operands) {
  RunningBlock& current = *running;
  try {
    current.block.take(current.launch.table.sites[site], {first_thread / kWarpSize, lanes}, operands);
  } catch (const std::exception&) {
    current.launch.fault(current_error().status());
    current.launch.stop();
  }
  // Only the kernel's own frames lie in between, and they own nothing.
  if (current.launch.stopped()) std::longjmp(current.escape, 1);
}

}  // namespace pobi::cpu::sanitizer
