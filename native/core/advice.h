// What a program has said about its managed memory. Nothing migrates, because the memory is already where the
// devices work, but programs can read it all back.
#pragma once

#include <cstddef>
#include <functional>
#include <set>

#include "core/location.h"

namespace pobi {

struct Advice {
  bool read_mostly = false;
  Location preferred;
  Location last_prefetch;
  std::set<Location> accessed_by;
};

// For these, the range must lie in one managed allocation. They round it outwards to whole pages.
void require_managed(const char* base, size_t size);
void change_advice(const char* base, size_t size, const std::function<void(Advice&)>& change);

// What holds for every page of the range.
Advice common_advice(const char* base, size_t size);

}  // namespace pobi
