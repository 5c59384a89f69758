#include "core/platform.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "core/capability.h"
#include "core/context.h"
#include "core/handles.h"
#include "core/inventory.h"
#include "core/memory_pool.h"
#include "core/thread_state.h"
#include "core/threads.h"
#include "devices/catalogue.h"

namespace pobi {
namespace {

std::atomic<Platform*> instance{nullptr};
std::atomic<bool> forked{false};

// Work still queued at exit is abandoned, as on a GPU. It must not go on into memory that the host's
// destructors free, and those destructors must not wait for a kernel that never ends.
void abandon_work_at_exit() {
  constexpr uint64_t kPatienceNs = 200'000'000;
  if (forked) return;
  std::vector<Point> ends = outstanding_work(nullptr);
  for (const Point& end : ends) end.stream->context.fail(Error(Status::kDeinitialized));
  uint64_t deadline = now_ns() + kPatienceNs;
  for (const Point& end : ends) {
    while (!end.reached() && now_ns() < deadline) usleep(100);
  }
  for (int ordinal = 0; ordinal < platform().device_count(); ++ordinal) {
    platform().slot(ordinal).primary_context().services.flush();
  }
}

}  // namespace

DeviceSlot::DeviceSlot(std::unique_ptr<Device> device, int ordinal)
    : default_pool(MemoryPool::create(*device, ordinal, {Location::of_device(ordinal)})),
      current_pool(default_pool),
      use_sign(device->info()),
      device_(std::move(device)),
      primary_(Context::create(*device_, ordinal, true)) {}

void DeviceSlot::retain() {
  std::lock_guard lock(mutex_);
  if (retains_++ == 0) use_sign.add_context();
  primary_.alive = true;
}

void DeviceSlot::release() {
  std::lock_guard lock(mutex_);
  require(retains_ > 0, Status::kInvalidContext);
  if (--retains_ > 0) return;
  primary_.reset();
  primary_.alive = false;
  use_sign.remove_context();
}

void DeviceSlot::retain_for_runtime() {
  if (runtime_retains_) return;
  std::lock_guard lock(mutex_);
  if (runtime_retains_) return;
  retain();
  runtime_retains_ = true;
}

void DeviceSlot::reset_for_runtime() {
  std::lock_guard lock(mutex_);
  primary_.reset();
  primary_.flags = 0;
  if (runtime_retains_.exchange(false)) release();
}

Platform::Platform() : capability(chosen_capability()) {
  for (std::unique_ptr<Device>& device : open_devices(visible_devices)) {
    slots_.push_back(std::make_unique<DeviceSlot>(std::move(device), device_count()));
  }
  require(!slots_.empty(), Status::kNoDevice);
}

DeviceSlot& Platform::slot(int ordinal) const {
  require(ordinal >= 0 && ordinal < device_count(), Status::kInvalidDevice);
  return *slots_[ordinal];
}

std::optional<int> Platform::ordinal_of(int number) const {
  for (int ordinal = 0; ordinal < device_count(); ++ordinal) {
    if (slots_[ordinal]->device().info().number == number) return ordinal;
  }
  return std::nullopt;
}

void initialize() {
  static std::mutex mutex;
  if (instance) return;
  std::lock_guard lock(mutex);
  if (instance) return;
  instance = new Platform();
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  std::atexit(abandon_work_at_exit);
}

Platform& platform() {
  if (forked) {
    throw Error(Status::kNotInitialized,
                "CUDA cannot be used in a process that was forked after its first CUDA call; "
                "fork earlier, or start the child with exec (\"spawn\" in Python)");
  }
  Platform* ready = instance;
  require(ready != nullptr, Status::kNotInitialized);
  return *ready;
}

int current_ordinal() {
  const ThreadState& thread = this_thread();
  return thread.contexts.empty() ? thread.default_device : thread.contexts.back()->ordinal;
}

const Platform* platform_if_ready() { return forked ? nullptr : instance.load(); }

bool in_forked_child() { return forked; }

}  // namespace pobi
