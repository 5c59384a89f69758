// Stream-ordered allocation. The address is chosen at the call. A freed block can be given out again at once
// to the stream that freed it, and to others when that stream has got there.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/commands.h"
#include "core/device.h"
#include "core/location.h"
#include "core/memory.h"

namespace pobi {

class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  struct Properties {
    Location location;
    MemoryKind kind = MemoryKind::kDevice;
    size_t max_size = 0;       // zero is no limit
    uint64_t shared_id = 0;    // names it in all processes, if it can be shared
    bool is_imported = false;  // so it holds only what another process has allocated
  };

  struct Gauge {
    uint64_t current = 0;
    uint64_t high = 0;
  };

  struct State {
    Gauge used;
    Gauge reserved;  // used, plus the spare blocks
    uint64_t release_threshold = 0;
    bool reuse_follows_events = true;  // a permission that we do not use
    bool reuse_opportunistically = true;
    bool reuse_adds_dependencies = true;  // likewise
    Permissions permissions;
  };

  // Returns the new pool's handle. `device` supplies the memory, also for a pool on the host.
  static void* create(Device& device, int ordinal, const Properties& properties);
  MemoryPool(Device& device, int ordinal, const Properties& properties);
  ~MemoryPool();

  void* allocate(size_t size, Stream& stream);
  void take_back(const Allocation& allocation, Point unused_from);
  void trim_to(size_t size);

  // Pools give spare memory back whenever the host synchronises.
  static void trim_all_to_thresholds();

  template <class Function>
  void with_state(Function function) {
    std::lock_guard lock(mutex_);
    function(state_);
  }

  const int ordinal;
  const Properties properties;
  void* handle = nullptr;

 private:
  struct Spare {
    std::shared_ptr<void> storage;
    Point unused_from;
  };

  std::shared_ptr<void> take_spare(size_t size, const Stream& stream);
  std::shared_ptr<void> reserve(size_t size);
  void drop_spares(size_t keep);

  Device& device_;
  const size_t max_size_;
  std::mutex mutex_;
  State state_;
  std::multimap<size_t, Spare> spares_;  // by size
};

// Frees device memory, from a pool or not, after the work now in `stream`.
void free_in_order(void* base, Stream& stream);

}  // namespace pobi
