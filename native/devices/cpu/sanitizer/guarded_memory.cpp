#include "devices/cpu/sanitizer/guarded_memory.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "core/immortal.h"
#include "devices/cpu/mapping.h"

namespace pobi::cpu::sanitizer {
namespace {

constexpr size_t kPage = 4096;

// Gaps and the quarantine cost addresses, and hardly any memory.
constexpr size_t kLargestGap = size_t{64} << 20;
constexpr size_t kQuarantinedBlocks = 32768;
constexpr size_t kQuarantinedBytes = size_t{256} << 30;

struct Spacing {
  size_t alignment;
  size_t least_gap;
  size_t arena_size;
};

constexpr Spacing kHostSpacing{kPage, 128 << 10, 256 << 20};
constexpr Spacing kKernelSpacing{16, 128, 1 << 20};

std::atomic<uint64_t> frees{0};

// Addresses that are handed out once, in order. They go back to the system with the last block's record.
class Arena {
 public:
  explicit Arena(size_t size) : size_(size) {
    void* start =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(start != MAP_FAILED, Status::kOutOfMemory);
    madvise(start, size, MADV_NOHUGEPAGE);
    start_ = reinterpret_cast<uint64_t>(start);
  }
  Arena(const Arena&) = delete;
  ~Arena() { munmap(reinterpret_cast<void*>(start_), size_); }

  bool holds(uint64_t address) const { return address - start_ < size_; }
  bool has_room(size_t size) const { return size <= size_ - used_; }
  uint64_t take(size_t size) { return start_ + std::exchange(used_, used_ + size); }

 private:
  uint64_t start_;
  const size_t size_;
  size_t used_ = 0;
};

class Ledger {
 public:
  uint64_t allocate(size_t size, Owner owner) {
    const Spacing& spacing = owner == Owner::kHost ? kHostSpacing : kKernelSpacing;
    size_t gap = round_up(std::clamp(size, spacing.least_gap, kLargestGap), spacing.alignment);
    size_t room = round_up(size, spacing.alignment) + 2 * gap;
    std::lock_guard lock(mutex_);
    std::shared_ptr<Arena>& arena = heap(owner).arena;
    if (!arena || !arena->has_room(room)) arena = std::make_shared<Arena>(std::max(room, spacing.arena_size));
    uint64_t start = arena->take(room) + gap;
    records_.emplace(start, Record{{start, size, owner, false}, arena});
    return start;
  }

  void free(uint64_t start) {
    std::lock_guard lock(mutex_);
    GuardedBlock& block = records_.at(start).block;
    block.freed = true;
    ++frees;
    drop_pages(block);
    Heap& own = heap(block.owner);
    own.quarantine.push_back(start);
    own.quarantined_size += block.size;
    while (own.quarantine.size() > kQuarantinedBlocks || own.quarantined_size > kQuarantinedBytes) {
      own.quarantined_size -= records_.extract(own.quarantine.front()).mapped().block.size;
      own.quarantine.pop_front();
    }
  }

  std::optional<GuardedBlock> nearest(uint64_t address) const {
    std::shared_lock lock(mutex_);
    std::optional<GuardedBlock> best;
    auto consider = [&](const Record& record) {
      if (!record.arena->holds(address)) return;
      if (!best || record.block.distance(address) < best->distance(address)) best = record.block;
    };
    auto after = records_.upper_bound(address);
    if (after != records_.begin()) consider(std::prev(after)->second);
    if (after != records_.end()) consider(after->second);
    return best;
  }

 private:
  struct Record {
    GuardedBlock block;
    std::shared_ptr<Arena> arena;
  };

  struct Heap {
    std::shared_ptr<Arena> arena;
    std::deque<uint64_t> quarantine;  // oldest first
    size_t quarantined_size = 0;
  };

  Heap& heap(Owner owner) { return owner == Owner::kHost ? host_heap_ : kernel_heap_; }

  // The host's blocks have their last page to themselves.
  static void drop_pages(const GuardedBlock& block) {
    uint64_t first = round_up(block.start, kPage);
    uint64_t end = block.start + block.size;
    end = block.owner == Owner::kHost ? round_up(end, kPage) : end / kPage * kPage;
    if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
  }

  mutable std::shared_mutex mutex_;
  std::map<uint64_t, Record> records_;
  Heap host_heap_;
  Heap kernel_heap_;
};

}  // namespace

uint64_t GuardedBlock::distance(uint64_t address) const {
  if (address < start) return start - address;
  return address < start + size ? 0 : address - (start + size) + 1;
}

std::shared_ptr<void> allocate_guarded(size_t size, Owner owner) {
  uint64_t start = immortal<Ledger>().allocate(size, owner);
  return {reinterpret_cast<void*>(start), [start](void*) { immortal<Ledger>().free(start); }};
}

std::optional<GuardedBlock> nearest_block(uint64_t address) { return immortal<Ledger>().nearest(address); }

uint64_t free_count() { return frees.load(std::memory_order_acquire); }

}  // namespace pobi::cpu::sanitizer
