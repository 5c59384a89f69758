#include "devices/gpu/device.h"

#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/context.h"
#include "core/polling.h"
#include "devices/gpu/channel.h"
#include "devices/gpu/shutdown.h"
#include "devices/gpu/transfers.h"

namespace pobi::gpu {
namespace {

// For pinned memory on a device whose kernels cannot reach it. Copies work all the same.
std::shared_ptr<void> allocate_unmapped(size_t size) {
  void* base = nullptr;
  require(posix_memalign(&base, kAlignment, size) == 0, Status::kOutOfMemory);
  return {base, std::free};
}

class GpuDevice : public Device {
 public:
  explicit GpuDevice(const Adapter& adapter) : card_(adapter) {}

  const DeviceInfo& info() const override { return card_.info; }
  size_t used_memory() const override { return card_.device_memory.used() + card_.managed_memory.used(); }

  size_t free_memory() const override {
    require_drivers();
    const size_t total = info().total_memory;
    const std::optional<size_t> free = card_.driver->free_memory();
    return free ? std::min(*free + card_.device_memory.spare(), total)
                : total - std::min(used_memory(), total);
  }

  std::shared_ptr<void> allocate(size_t size, MemoryKind kind) override {
    if (kind == MemoryKind::kPinned) {
      return info().abilities.maps_host_memory ? card_.host_memory.allocate(size) : allocate_unmapped(size);
    }
    if (kind == MemoryKind::kManaged) {
      require_feature(info().abilities.has_managed_memory, info(), "managed memory");
      return card_.managed_memory.allocate(size);
    }
    // Some drivers promise any amount, and fail only when a kernel needs it.
    const size_t total = info().total_memory;
    require(size <= total - std::min(card_.device_memory.used(), total), Status::kOutOfMemory);
    return card_.device_memory.allocate(size);
  }

  std::shared_ptr<void> allocate_movable(size_t size) override { return allocate(size, MemoryKind::kDevice); }

  std::shared_ptr<void> register_host(void* base, size_t size) override {
    require_drivers();
    return card_.driver->register_host(base, size);
  }

  // A driver takes back only whole allocations.
  void discard(void*, size_t) override {}

  void pause(const std::function<void()>&) override {
    require_feature(false, info(), "moving device memory");
  }
  bool can_access(const Device&) const override { return false; }

  // Few kernels depend on the stack size, so the others are cached under the default.
  std::shared_ptr<const Executable> load(jit::ModuleCode& code, const std::string& kernel,
                                         std::optional<Shape> block, uint32_t stack_size) override {
    const std::string& target = card_.adapter.target;
    std::string bytes = code.gpu_image(kernel, target, block, Context::kDefaultStackSize);
    const bool recurses = read_header(bytes, kernel).flags & kRecurses;
    if (recurses && stack_size != Context::kDefaultStackSize) {
      bytes = code.gpu_image(kernel, target, block, stack_size);
    }
    auto image = std::make_shared<Image>(card_, kernel, bytes);
    if (recurses) image->fixed_stack_size = stack_size;
    return image;
  }

  bool takes_batches() const override { return true; }
  bool takes(const Gemm& gemm) const override { return card_.driver->takes(gemm); }

  std::optional<VendorConvolution::Plan> plan(const VendorConvolution& convolution) const override {
    return card_.driver->plan(convolution);
  }

  void run(const std::vector<const Command*>& batch, Services& services) override {
    with_channel([&](Channel& channel) { channel.run(batch, services); });
  }

  void run(const Launch& launch, Services& services) override {
    const Command command = launch;
    run({&command}, services);
  }

  void run(const Copy& copy) override { transfer(copy); }
  void run(const Fill& fill) override { transfer(fill); }

  void run(const WordOperation& operation, Services& services) override {
    uint64_t word = operation.value;  // its low bytes come first
    const Region device{static_cast<char*>(operation.address)};
    const Region host{reinterpret_cast<char*>(&word)};
    if (operation.kind == WordOperation::Kind::kStore) return run(Copy{device, host, {operation.size}});
    poll_until([&] {
      if (services.cancelled()) return true;
      run(Copy{host, device, {operation.size}});
      return operation.size == sizeof word ? operation.is_content_with(word)
                                           : operation.is_content_with(static_cast<uint32_t>(word));
    });
  }

 private:
  template <class Transfer>
  void transfer(const Transfer& work) {
    with_channel([&](Channel& channel) {
      enqueue(channel.queue(), work);
      channel.queue().finish();
    });
  }

  template <class Work>
  void with_channel(Work work) {
    require_drivers();
    std::unique_ptr<Channel> channel = borrow_channel();
    try {
      work(*channel);
    } catch (const std::exception&) {
      if (drivers_are_alive() && channel->recover()) give_back(std::move(channel));
      throw;
    }
    give_back(std::move(channel));
  }

  void give_back(std::unique_ptr<Channel> channel) {
    std::lock_guard lock(mutex_);
    idle_channels_.push_back(std::move(channel));
  }

  std::unique_ptr<Channel> borrow_channel() {
    std::unique_lock lock(mutex_);
    if (idle_channels_.empty()) {
      lock.unlock();
      return std::make_unique<Channel>(card_);
    }
    std::unique_ptr<Channel> channel = std::move(idle_channels_.back());
    idle_channels_.pop_back();
    return channel;
  }

  Card card_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> idle_channels_;
};

}  // namespace

std::unique_ptr<Device> open_device(const Adapter& adapter) {
  if (!adapter.problem.empty()) {
    throw Error(Status::kNoDevice, adapter.info.identifier() + " (" + adapter.info.name +
                                       ") cannot be used: " + adapter.problem);
  }
  auto device = std::make_unique<GpuDevice>(adapter);
  watch_for_exit();
  return device;
}

}  // namespace pobi::gpu
