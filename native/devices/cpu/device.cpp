#include "devices/cpu/device.h"

#include <sys/mman.h>
#include <unistd.h>

#include <shared_mutex>

#include "core/polling.h"
#include "core/services.h"
#include "core/threads.h"
#include "devices/cpu/allocator.h"
#include "devices/cpu/grid.h"
#include "devices/cpu/host.h"
#include "devices/cpu/hot_versions.h"
#include "devices/cpu/image.h"
#include "devices/cpu/routine.h"
#include "devices/cpu/transfer.h"
#include "devices/cpu/words.h"
#include "devices/cpu/workers.h"

namespace pobi::cpu {
namespace {

// What all the devices have in common.
struct Processor {
  explicit Processor(uint32_t threads) : workers(threads) {}

  Workers workers;

  // Commands hold it shared, and a pause alone. A waiting pause must not keep new commands out, since a
  // running kernel may be waiting for one of them, and glibc's lock does not.
  std::shared_mutex activity;
};

class CpuDevice : public Device {
 public:
  CpuDevice(const DeviceInfo& info, std::shared_ptr<Processor> processor)
      : info_(info),
        processor_(std::move(processor)),
        available_at_start_(available_memory_of(info)),
        fixed_(info.total_memory),
        movable_(info.total_memory) {}

  const DeviceInfo& info() const override { return info_; }

  size_t used_memory() const override { return fixed_.used() + movable_.used(); }

  // Pages cost nothing until they are touched, so the system's present figure would overstate this.
  size_t free_memory() const override {
    return available_at_start_ - std::min(used_memory(), available_at_start_);
  }

  std::shared_ptr<void> allocate(size_t size, MemoryKind) override { return allocate_from(fixed_, size); }
  std::shared_ptr<void> allocate_movable(size_t size) override { return allocate_from(movable_, size); }

  std::shared_ptr<void> register_host(void* base, size_t) override {
    return {base, [](void*) {}};
  }

  void discard(void* base, size_t size) override {
    const size_t page = sysconf(_SC_PAGESIZE);
    uintptr_t first = round_up(reinterpret_cast<uintptr_t>(base), page);
    uintptr_t end = (reinterpret_cast<uintptr_t>(base) + size) / page * page;
    if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
  }

  void pause(const std::function<void()>& action) override {
    std::lock_guard alone(processor_->activity);
    action();
  }

  bool can_access(const Device& peer) const override { return dynamic_cast<const CpuDevice*>(&peer); }

  std::shared_ptr<const Executable> load(jit::ModuleCode& code, const std::string& kernel,
                                         std::optional<Shape> block, uint32_t) override {
    auto image = std::make_shared<Image>(kernel, code.cpu_image(kernel, block));
    image->hot_versions = HotVersions::open(code, kernel, block);
    return image;
  }

  void run(const Launch& launch, Services& services) override {
    const auto& image = static_cast<const Image&>(*launch.executable);
    const auto hot = image.hot_versions ? image.hot_versions->find(launch) : nullptr;
    std::shared_lock active(processor_->activity);
    const uint64_t start = now_ns();
    run_grid(hot ? *hot : image, launch, services, processor_->workers);
    if (image.hot_versions && !hot) image.hot_versions->add_time(launch, now_ns() - start);
  }

  void run(const Copy& copy) override {
    std::shared_lock active(processor_->activity);
    run_copy(copy, processor_->workers);
  }

  void run(const Fill& fill) override {
    std::shared_lock active(processor_->activity);
    run_fill(fill, processor_->workers);
  }

  void run(const Routine& routine) override {
    std::shared_lock active(processor_->activity);
    run_routine(routine, processor_->workers);
  }

  void run(const WordOperation& operation, Services& services) override {
    poll_until([&] {
      std::shared_lock active(processor_->activity);
      return services.cancelled() || attempt(operation);
    });
  }

 private:
  std::shared_ptr<void> allocate_from(Allocator& allocator, size_t size) {
    require(size <= info_.total_memory - std::min(used_memory(), info_.total_memory), Status::kOutOfMemory);
    return allocator.allocate(size);
  }

  const DeviceInfo info_;
  const std::shared_ptr<Processor> processor_;
  const size_t available_at_start_;

  // Two allocators, so that no page that may move holds anything that the host writes to.
  Allocator fixed_;
  Allocator movable_;
};

}  // namespace

std::vector<DeviceInfo> describe_devices() {
  const int count = device_count();
  DeviceInfo info{kCpuKind, processor_name(), thread_count(), total_memory() / count, cache_size(), 0};
  std::vector<DeviceInfo> devices;
  for (; info.number < count; ++info.number) devices.push_back(info);
  return devices;
}

std::vector<std::unique_ptr<Device>> open_devices(const std::vector<DeviceInfo>& chosen) {
  auto processor = std::make_shared<Processor>(thread_count());
  std::vector<std::unique_ptr<Device>> devices;
  for (const DeviceInfo& info : chosen) devices.push_back(std::make_unique<CpuDevice>(info, processor));
  return devices;
}

size_t available_memory_of(const DeviceInfo& info) {
  return std::min(available_memory() / device_count(), info.total_memory);
}

}  // namespace pobi::cpu
