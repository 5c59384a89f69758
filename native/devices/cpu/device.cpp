#include "devices/cpu/device.h"

#include "devices/cpu/allocator.h"
#include "devices/cpu/grid.h"
#include "devices/cpu/host.h"
#include "devices/cpu/image.h"
#include "devices/cpu/transfer.h"
#include "devices/cpu/workers.h"

namespace pobi::cpu {
namespace {

class CpuDevice : public Device {
 public:
  CpuDevice()
      : info_{processor_name(), thread_count(), total_memory(), cache_size()},
        available_at_start_(std::min(available_memory(), info_.total_memory)),
        allocator_(info_.total_memory),
        workers_(info_.processor_count) {}

  const DeviceInfo& info() const override { return info_; }

  // Pages cost nothing until they are touched, so the system's present figure would overstate this.
  size_t free_memory() const override {
    return available_at_start_ - std::min(allocator_.used(), available_at_start_);
  }

  std::shared_ptr<void> allocate(size_t size) override { return allocator_.allocate(size); }

  std::shared_ptr<const Executable> load(jit::ModuleCode& code, const std::string& kernel,
                                         std::optional<Shape> block) override {
    return std::make_shared<Image>(kernel, code.cpu_image(kernel, block));
  }

  void run(const Launch& launch, Services& services) override { run_grid(launch, services, workers_); }
  void run(const Copy& copy) override { run_copy(copy, workers_); }
  void run(const Fill& fill) override { run_fill(fill, workers_); }

 private:
  const DeviceInfo info_;
  const size_t available_at_start_;
  Allocator allocator_;
  Workers workers_;
};

}  // namespace

std::unique_ptr<Device> open_device() { return std::make_unique<CpuDevice>(); }

}  // namespace pobi::cpu
