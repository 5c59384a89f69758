// The devices of the process, and its start, fork and exit.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/device.h"
#include "core/users.h"

namespace pobi {

class Context;

// A device under its CUDA ordinal, with what all its users share.
class DeviceSlot {
 public:
  DeviceSlot(std::unique_ptr<Device> device, int ordinal);

  Device& device() const { return *device_; }

  // The primary context is alive while anyone retains it. The runtime retains it at most once.
  Context& primary_context() const { return primary_; }
  void retain();
  void release();
  void retain_for_runtime();
  void reset_for_runtime();

  void* const default_pool;  // handles of MemoryPools
  std::atomic<void*> current_pool;
  UseSign use_sign;

 private:
  const std::unique_ptr<Device> device_;
  Context& primary_;
  std::recursive_mutex mutex_;
  int retains_ = 0;
  std::atomic<bool> runtime_retains_{false};
};

class Platform {
 public:
  Platform();

  int device_count() const { return static_cast<int>(slots_.size()); }
  DeviceSlot& slot(int ordinal) const;

  // Of the device with a DeviceInfo::number, if this process sees it.
  std::optional<int> ordinal_of(int number) const;

  const uint32_t capability;  // 80 for 8.0

 private:
  std::vector<std::unique_ptr<DeviceSlot>> slots_;
};

// Reads the environment and opens the devices, the first time. Only a GPU's driver starts threads here.
void initialize();

// Throws before `initialize`, and in a child forked after it.
Platform& platform();

// The device of the calling thread. Asking does not create a context.
int current_ordinal();

// Null where `platform` throws.
const Platform* platform_if_ready();

// Whether this process was forked after `initialize`. Our threads are gone then, and our locks may be held.
bool in_forked_child();

}  // namespace pobi
