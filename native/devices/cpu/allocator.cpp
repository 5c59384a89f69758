#include "devices/cpu/allocator.h"

#include <algorithm>
#include <cstdint>

#include "devices/cpu/sanitizer/guarded_memory.h"
#include "devices/size_class.h"
#include "jit/client.h"

namespace pobi::cpu {
namespace {

constexpr size_t kAlignment = 512;
constexpr size_t kPage = 4096;
constexpr size_t kHugePage = 2 << 20;
constexpr size_t kArenaSize = 32 << 20;

// Arrays that start at the same offset in a page, or in a huge page, compete for the same cache sets when a
// kernel walks them together. A step of this size moves to other sets of both L1 and L2.
constexpr size_t kStagger = kPage + kAlignment;
constexpr size_t kStaggerPositions = 24;

// Programs allocate and free the same temporary over and over, and fresh pages cost more than most kernels.
constexpr size_t kMaxKeptSize = 256 << 20;

// The first huge-page boundary that has a page of slack before it.
char* huge_start(const Mapping& mapping) {
  return reinterpret_cast<char*>(round_up(reinterpret_cast<uintptr_t>(mapping.data()) + kPage, kHugePage));
}

// At least `size` bytes from its huge_start, and slack after them.
size_t huge_mapping_size(size_t size) { return round_up(size + kPage, kHugePage) + kHugePage + kPage; }

Mapping map_huge(size_t size) {
  Mapping mapping = Mapping::apart(huge_mapping_size(size));
  madvise(huge_start(mapping), round_up(size, kHugePage), MADV_HUGEPAGE);
  return mapping;
}

}  // namespace

Allocator::Allocator(size_t capacity, size_t alignment)
    : capacity_(capacity), alignment_(alignment), is_guarded_(jit::sanitizing()) {}

std::shared_ptr<void> Allocator::allocate(size_t size) {
  std::lock_guard lock(mutex_);
  require(size <= capacity_ - std::min<size_t>(used_, capacity_), Status::kOutOfMemory);
  if (is_guarded_) return allocate_guarded(size);
  return size <= kLargestSmallBlock ? allocate_small(size_class(size, alignment_)) : allocate_large(size);
}

std::shared_ptr<void> Allocator::allocate_guarded(size_t size) {
  std::shared_ptr<void> block = sanitizer::allocate_guarded(size, sanitizer::Owner::kHost);
  used_ += size;
  return {block.get(), [this, size, block](void*) mutable {
            block.reset();
            used_ -= size;
          }};
}

char* Allocator::carve(size_t size) {
  size_t spaced = size % kPage == 0 ? size + kAlignment : size;
  if (spaced > arena_left_) {
    arena_next_ = huge_start(arenas_.emplace_back(map_huge(kArenaSize)));
    arena_left_ = kArenaSize;
  }
  arena_left_ -= spaced;
  return std::exchange(arena_next_, arena_next_ + spaced);
}

std::shared_ptr<void> Allocator::allocate_small(size_t size) {
  std::vector<char*>& free_blocks = free_blocks_[size];
  if (free_blocks.empty()) free_blocks.push_back(carve(size));
  char* block = free_blocks.back();
  free_blocks.pop_back();
  used_ += size;
  return {block, [this, size](char* freed) {
            std::lock_guard lock(mutex_);
            free_blocks_[size].push_back(freed);
            used_ -= size;
          }};
}

Mapping Allocator::take_mapping(size_t size) {
  auto kept = std::find_if(kept_mappings_.begin(), kept_mappings_.end(), [size](const Mapping& mapping) {
    return mapping.size() == huge_mapping_size(size);
  });
  if (kept == kept_mappings_.end()) return map_huge(size);
  Mapping mapping = std::move(*kept);
  kept_mappings_.erase(kept);
  kept_size_ -= mapping.size();
  return mapping;
}

void Allocator::keep_mapping(Mapping mapping) {
  if (mapping.size() > kMaxKeptSize) return;
  std::lock_guard lock(mutex_);
  kept_size_ += mapping.size();
  kept_mappings_.push_back(std::move(mapping));
  while (kept_size_ > kMaxKeptSize) {
    kept_size_ -= kept_mappings_.front().size();
    kept_mappings_.pop_front();
  }
}

std::shared_ptr<void> Allocator::allocate_large(size_t size) {
  Mapping mapping = take_mapping(size + kStagger * kStaggerPositions);
  char* start = huge_start(mapping) + large_count_++ % kStaggerPositions * kStagger;
  used_ += size;
  return {start, [this, size, mapping = std::move(mapping)](char*) mutable {
            keep_mapping(std::move(mapping));
            used_ -= size;
          }};
}

}  // namespace pobi::cpu
