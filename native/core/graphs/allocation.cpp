#include "core/graphs/allocation.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "core/immortal.h"
#include "core/memory.h"
#include "core/platform.h"

namespace pobi::graphs {
namespace {

struct Registry {
  std::recursive_mutex mutex;  // an allocation's last reference may be dropped under it
  std::map<const void*, std::weak_ptr<GraphAllocation>> allocations;
  std::map<int, MemoryFootprint> footprints;
};

Registry& registry() { return immortal<Registry>(); }

}  // namespace

GraphAllocation::GraphAllocation(int ordinal, size_t size, const void* owner)
    : ordinal(ordinal), size(size), owner(owner), storage_(platform().slot(ordinal).device().allocate(size)) {
  // Known from now on, so that copy and fill nodes can name it.
  address_space().add({base(), size, MemoryKind::kDevice, ordinal, nullptr});
}

GraphAllocation::~GraphAllocation() {
  address_space().remove(base());
  std::lock_guard lock(registry().mutex);
  set_backed(false);
  registry().allocations.erase(base());
}

std::shared_ptr<GraphAllocation> GraphAllocation::create(int ordinal, size_t size, const void* owner) {
  auto allocation = std::make_shared<GraphAllocation>(ordinal, size, owner);
  std::lock_guard lock(registry().mutex);
  registry().allocations[allocation->base()] = allocation;
  return allocation;
}

std::shared_ptr<GraphAllocation> GraphAllocation::find(const void* base) {
  std::lock_guard lock(registry().mutex);
  auto entry = registry().allocations.find(base);
  return entry == registry().allocations.end() ? nullptr : entry->second.lock();
}

std::shared_ptr<void> GraphAllocation::free() {
  std::lock_guard lock(registry().mutex);
  require(live_ != nullptr);
  return std::exchange(live_, nullptr);
}

std::shared_ptr<void> GraphAllocation::use() {
  std::shared_ptr<void> shared = use_.lock();
  if (!shared) use_ = shared = std::make_shared<std::shared_ptr<GraphAllocation>>(shared_from_this());
  return shared;
}

void GraphAllocation::set_backed(bool backed) {
  if (std::exchange(backed_, backed) == backed) return;
  MemoryFootprint& footprint = registry().footprints[ordinal];
  footprint.current = backed ? footprint.current + size : footprint.current - size;
  footprint.used_high = std::max(footprint.used_high, footprint.current);
  footprint.reserved_high = std::max(footprint.reserved_high, footprint.current);
}

void MemoryEffects::allocate(const std::shared_ptr<GraphAllocation>& allocation) {
  effects_[allocation] = {true, true};
}

void MemoryEffects::free(const std::shared_ptr<GraphAllocation>& allocation) {
  effects_[allocation].stays_live = false;
}

void MemoryEffects::back() const {
  std::lock_guard lock(registry().mutex);
  for (const auto& [allocation, effect] : effects_) {
    if (effect.allocates) allocation->set_backed(true);
  }
}

std::shared_ptr<void> MemoryEffects::apply(bool frees_first) const {
  std::lock_guard lock(registry().mutex);
  for (const auto& [allocation, effect] : effects_) {
    bool live = allocation->live_ != nullptr;
    require(effect.allocates ? !live || frees_first : live);
  }
  back();
  auto uses = std::make_shared<std::vector<std::shared_ptr<void>>>();
  for (const auto& [allocation, effect] : effects_) {
    uses->push_back(allocation->use());
    allocation->live_ = effect.stays_live ? uses->back() : nullptr;
  }
  return uses;
}

void trim_memory(int ordinal) {
  Device& device = platform().slot(ordinal).device();
  std::lock_guard lock(registry().mutex);
  // Gathered first, because dropping one of these may erase its entry.
  std::vector<std::shared_ptr<GraphAllocation>> allocations;
  for (const auto& entry : registry().allocations) allocations.push_back(entry.second.lock());
  for (const auto& allocation : allocations) {
    if (!allocation || allocation->ordinal != ordinal || allocation->use_.lock()) continue;
    if (allocation->backed_) device.discard(allocation->base(), allocation->size);
    allocation->set_backed(false);
  }
}

MemoryFootprint memory_footprint(int ordinal) {
  platform().slot(ordinal);
  std::lock_guard lock(registry().mutex);
  return registry().footprints[ordinal];
}

void reset_high_mark(int ordinal, uint64_t MemoryFootprint::* mark) {
  platform().slot(ordinal);
  std::lock_guard lock(registry().mutex);
  MemoryFootprint& footprint = registry().footprints[ordinal];
  footprint.*mark = footprint.current;
}

}  // namespace pobi::graphs
