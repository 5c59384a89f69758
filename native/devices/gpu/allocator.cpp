#include "devices/gpu/allocator.h"

#include <algorithm>
#include <utility>

#include "devices/gpu/shutdown.h"
#include "devices/size_class.h"

namespace pobi::gpu {
namespace {

constexpr size_t kArenaSize = 4 << 20;
constexpr size_t kGranule = 256 << 10;
constexpr size_t kMaxKeptSize = 256 << 20;

// Many kernels read a little past their arrays. NVIDIA's large pages forgive that, and a driver's need not.
constexpr size_t kSlack = 4096;

}  // namespace

std::shared_ptr<void> Allocator::allocate(size_t size) {
  require(size <= SIZE_MAX / 2, Status::kOutOfMemory);
  if (size <= kLargestSmallBlock) return allocate_small(size_class(std::max<size_t>(size, 1), kAlignment));
  return allocate_large((size + kSlack + kGranule - 1) / kGranule * kGranule);
}

char* Allocator::carve(size_t size) {
  if (arenas_.empty() || arena_used_ + size + kSlack > kArenaSize) {
    arenas_.push_back(take_segment(kArenaSize));
    arena_used_ = kSlack;
  }
  return static_cast<char*>(arenas_.back().storage.get()) + std::exchange(arena_used_, arena_used_ + size);
}

std::shared_ptr<void> Allocator::allocate_small(size_t size) {
  std::lock_guard lock(small_mutex_);
  std::vector<char*>& blocks = free_blocks_[size];
  if (blocks.empty()) blocks.push_back(carve(size));
  char* block = blocks.back();
  blocks.pop_back();
  used_ += size;
  return {block, [this, &blocks, size](char* freed) {
            std::lock_guard relock(small_mutex_);
            blocks.push_back(freed);
            used_ -= size;
          }};
}

std::shared_ptr<void> Allocator::allocate_large(size_t size) {
  Segment segment = take_segment(size);
  void* base = segment.storage.get();
  used_ += size;
  return {base, [this, segment = std::move(segment)](void*) mutable {
            used_ -= segment.size;
            keep(std::move(segment));
          }};
}

Allocator::Segment Allocator::take_segment(size_t size) {
  std::unique_lock lock(kept_mutex_);
  auto found =
      std::find_if(kept_.begin(), kept_.end(), [&](const Segment& kept) { return kept.size == size; });
  if (found != kept_.end()) {
    Segment segment = std::move(*found);
    kept_.erase(found);
    kept_size_ -= size;
    return segment;
  }
  lock.unlock();
  require_drivers();
  std::shared_ptr<void> storage = driver_.allocate(memory_, size);
  if (!storage) {
    trim_to(0);
    storage = driver_.allocate(memory_, size);
  }
  require(storage != nullptr, Status::kOutOfMemory);
  return {std::move(storage), size};
}

void Allocator::keep(Segment segment) {
  if (segment.size > kMaxKeptSize) return;
  std::unique_lock lock(kept_mutex_);
  kept_size_ += segment.size;
  kept_.push_back(std::move(segment));
  lock.unlock();
  trim_to(kMaxKeptSize);
}

void Allocator::trim_to(size_t size) {
  std::vector<Segment> dropped;  // freed after the lock
  std::lock_guard lock(kept_mutex_);
  while (kept_size_ > size) {
    kept_size_ -= kept_.front().size;
    dropped.push_back(std::move(kept_.front()));
    kept_.pop_front();
  }
}

}  // namespace pobi::gpu
