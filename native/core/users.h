// Which processes have a context on a device. Each says so with a named mapping, which others find in /proc,
// and which goes away with the process however that ends.
#pragma once

#include <sys/types.h>

#include <mutex>
#include <vector>

#include "core/device.h"

namespace pobi {

// This process's sign on one device. It is up while the device has a live context.
class UseSign {
 public:
  explicit UseSign(const DeviceInfo& info) : info_(info) {}

  void add_context();
  void remove_context();

 private:
  const DeviceInfo& info_;
  std::mutex mutex_;
  int contexts_ = 0;
  void* page_ = nullptr;
};

// Only the processes that this one may inspect, which are normally those of the same user.
std::vector<pid_t> users_of(const DeviceInfo& info);

}  // namespace pobi
