#include "core/advice.h"

#include <map>
#include <mutex>

#include "core/memory.h"
#include "core/status.h"

namespace pobi {
namespace {

// Counted from the start of the allocation, as if each began on a page of its own.
constexpr size_t kPageSize = 4096;

struct Pages {
  size_t begin;
  size_t end;
};

std::shared_ptr<const Allocation> managed_allocation(const char* base, size_t size) {
  auto allocation = address_space().find(base);
  require(allocation && allocation->kind == MemoryKind::kManaged && size <= allocation->bytes_from(base));
  return allocation;
}

Pages pages_of(const Allocation& allocation, const char* base, size_t size) {
  const size_t offset = base - allocation.base;
  return {offset / kPageSize, (offset + size + kPageSize - 1) / kPageSize};
}

void keep_common(Advice& common, const Advice& other) {
  common.read_mostly &= other.read_mostly;
  if (!(common.preferred == other.preferred)) common.preferred = {};
  if (!(common.last_prefetch == other.last_prefetch)) common.last_prefetch = {};
  for (auto user = common.accessed_by.begin(); user != common.accessed_by.end();) {
    user = other.accessed_by.count(*user) ? std::next(user) : common.accessed_by.erase(user);
  }
}

}  // namespace

// Runs of pages that have been treated alike.
class AdviceMap {
 public:
  void change(Pages pages, const std::function<void(Advice&)>& change) {
    std::lock_guard lock(mutex_);
    const auto end = start_run(pages.end);
    for (auto run = start_run(pages.begin); run != end; ++run) change(run->second);
  }

  Advice common(Pages pages) {
    std::lock_guard lock(mutex_);
    auto run = run_at(pages.begin);
    Advice common = run->second;
    for (++run; run != runs_.end() && run->first < pages.end; ++run) keep_common(common, run->second);
    return common;
  }

 private:
  using Runs = std::map<size_t, Advice>;  // by first page

  Runs::iterator run_at(size_t page) { return std::prev(runs_.upper_bound(page)); }
  Runs::iterator start_run(size_t page) { return runs_.try_emplace(page, run_at(page)->second).first; }

  std::mutex mutex_;
  Runs runs_{{0, Advice{}}};
};

void require_managed(const char* base, size_t size) { managed_allocation(base, size); }

void change_advice(const char* base, size_t size, const std::function<void(Advice&)>& change) {
  auto allocation = managed_allocation(base, size);
  if (size == 0) return;
  if (!allocation->advice) {
    allocation = address_space().amend(allocation->base, [](Allocation& amended) {
      if (!amended.advice) amended.advice = std::make_shared<AdviceMap>();
    });
  }
  allocation->advice->change(pages_of(*allocation, base, size), change);
}

Advice common_advice(const char* base, size_t size) {
  auto allocation = managed_allocation(base, size);
  require(size > 0);
  return allocation->advice ? allocation->advice->common(pages_of(*allocation, base, size)) : Advice{};
}

}  // namespace pobi
