// An open device, as the parts of this folder share it. It lasts as long as the process.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "devices/gpu/adapter.h"
#include "devices/gpu/allocator.h"

namespace pobi::gpu {

class Card {
 public:
  explicit Card(const Adapter& opened) : adapter(opened), driver(opened.open()) {}

  // A kernel that faults hands its number back.
  uint32_t number_kernel(const std::string& name) {
    std::lock_guard lock(names_mutex_);
    names_.push_back(name);
    return names_.size() - 1;
  }

  std::string kernel_name(uint32_t number) const {
    std::lock_guard lock(names_mutex_);
    return number < names_.size() ? demangle(names_[number]) : "(unknown)";
  }

  const Adapter adapter;
  const DeviceInfo& info = adapter.info;
  const std::unique_ptr<Driver> driver;
  Allocator device_memory{*driver, Memory::kDevice};
  Allocator host_memory{*driver, Memory::kHost};
  Allocator managed_memory{*driver, Memory::kManaged};

  // Two cooperative launches at once could each get a part of the device, and both wait for the rest.
  std::mutex cooperative_mutex;

 private:
  mutable std::mutex names_mutex_;
  std::deque<std::string> names_;
};

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace pobi::gpu
