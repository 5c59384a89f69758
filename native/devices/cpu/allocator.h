// Device memory. It is kept apart from the host's heap, with slack around it, because many kernels run a
// little past their arrays and get away with it on a GPU.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "devices/cpu/mapping.h"

namespace pobi::cpu {

class Allocator {
 public:
  explicit Allocator(size_t capacity, size_t alignment = 512);  // a power of two, and no more than this

  std::shared_ptr<void> allocate(size_t size);
  size_t used() const { return used_; }

 private:
  std::shared_ptr<void> allocate_small(size_t size);
  std::shared_ptr<void> allocate_large(size_t size);
  std::shared_ptr<void> allocate_guarded(size_t size);
  char* carve(size_t size);
  Mapping take_mapping(size_t size);
  void keep_mapping(Mapping mapping);

  const size_t capacity_;
  const size_t alignment_;
  const bool is_guarded_;
  std::atomic<size_t> used_{0};
  std::recursive_mutex mutex_;  // a shared_ptr that cannot be built calls its deleter

  std::vector<Mapping> arenas_;
  char* arena_next_ = nullptr;
  size_t arena_left_ = 0;
  std::unordered_map<size_t, std::vector<char*>> free_blocks_;  // by size class

  std::deque<Mapping> kept_mappings_;  // oldest first
  size_t kept_size_ = 0;
  size_t large_count_ = 0;
};

}  // namespace pobi::cpu
