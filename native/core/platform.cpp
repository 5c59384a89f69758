#include "core/platform.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "core/context.h"
#include "core/handles.h"
#include "core/memory_pool.h"
#include "core/threads.h"
#include "devices/cpu/device.h"

namespace pobi {
namespace {

std::atomic<Platform*> instance{nullptr};
std::atomic<bool> forked{false};

std::string environment(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value ? value : fallback;
}

uint32_t chosen_capability() {
  std::string text = environment("POBI_CAPABILITY", "8.0");
  unsigned major = 0;
  unsigned minor = 0;
  char extra;
  if (std::sscanf(text.c_str(), "%2u.%1u%c", &major, &minor, &extra) != 2 || major < 1 || major > 99) {
    throw Error(Status::kInvalidValue,
                "POBI_CAPABILITY is \"" + text + "\"; set it to a compute capability such as 8.0");
  }
  return major * 10 + minor;
}

std::unique_ptr<Device> open_chosen_device() {
  std::string name = environment("POBI_DEVICE", "cpu");
  if (name == "cpu" || name == "cpu:0") return cpu::open_device();
  throw Error(Status::kNoDevice, "there is no device \"" + name + "\"; `pobi devices` lists the choices");
}

// CUDA reads the list up to its first entry that names no device.
bool first_device_is_visible() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!visible) return true;
  std::string list = visible;
  std::string first = list.substr(0, list.find(','));
  return first == "0" || first.compare(0, 4, "GPU-") == 0;
}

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
    : default_pool(MemoryPool::create(*device, ordinal)),
      current_pool(default_pool),
      device_(std::move(device)),
      primary_(Context::create(*device_, ordinal, true)) {}

void DeviceSlot::retain() {
  std::lock_guard lock(mutex_);
  ++retains_;
  primary_.alive = true;
}

void DeviceSlot::release() {
  std::lock_guard lock(mutex_);
  require(retains_ > 0, Status::kInvalidContext);
  if (--retains_ > 0) return;
  primary_.reset();
  primary_.alive = false;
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
  require(first_device_is_visible(), Status::kNoDevice);
  slots_.push_back(std::make_unique<DeviceSlot>(open_chosen_device(), 0));
}

DeviceSlot& Platform::slot(int ordinal) const {
  require(ordinal >= 0 && ordinal < device_count(), Status::kInvalidDevice);
  return *slots_[ordinal];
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

bool in_forked_child() { return forked; }

}  // namespace pobi
