// Shares out one kind of a driver's memory. Drivers allocate slowly and may wait for all running kernels as
// they free, while programs free the same temporary over and over, so freed memory is kept.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "devices/gpu/driver.h"

namespace pobi::gpu {

class Allocator {
 public:
  Allocator(Driver& driver, Memory memory) : driver_(driver), memory_(memory) {}

  std::shared_ptr<void> allocate(size_t size);
  size_t used() const { return used_; }
  size_t spare() const { return kept_size_; }

 private:
  struct Segment {
    std::shared_ptr<void> storage;
    size_t size;
  };

  std::shared_ptr<void> allocate_small(size_t size);
  std::shared_ptr<void> allocate_large(size_t size);
  char* carve(size_t size);
  Segment take_segment(size_t size);
  void keep(Segment segment);
  void trim_to(size_t size);

  Driver& driver_;
  const Memory memory_;
  std::atomic<size_t> used_{0};

  std::recursive_mutex small_mutex_;  // a shared_ptr that cannot be built calls its deleter
  std::vector<Segment> arenas_;
  size_t arena_used_ = 0;
  std::unordered_map<size_t, std::vector<char*>> free_blocks_;  // by size class

  std::mutex kept_mutex_;
  std::deque<Segment> kept_;  // oldest first
  std::atomic<size_t> kept_size_{0};
};

}  // namespace pobi::gpu
