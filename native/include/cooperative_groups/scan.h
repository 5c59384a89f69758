// Prefix scans over a tile or a coalesced group.
#pragma once

#include "../cooperative_groups.h"
#include "pobi/groups/operations.h"

namespace cooperative_groups::__v1 {
namespace detail {

template <class Group, class T, class Operation>
POBI_DEVICE T scan_lanes(const Group& group, T value, Operation& operation) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    T earlier = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = operation(earlier, value);
  }
  return value;
}

// A thread's result with and without its own value. The first thread has none without.
template <class T>
struct prefixes {
  T inclusive, exclusive;
};

template <class Group, class T, class Operation>
POBI_DEVICE auto scan(const Group& group, T value, Operation& operation)
    -> decltype(group.get_mask(), prefixes<T>{value, value}) {
  value = scan_lanes(group, value, operation);
  return {value, group.shfl_up(value, 1)};
}

template <unsigned Size, class T, class Operation>
POBI_DEVICE prefixes<T> scan(const tile<Size, true>& group, T value, Operation& operation) {
  prefixes<T> in_warp = scan(thread_block_tile<32>(0, 1), value, operation);
  unsigned warp = rank_in_block() % Size / 32;
  T earlier = group.fold_warps(in_warp.inclusive, 31, 0, warp, operation);
  if (warp == 0) return in_warp;
  return {T(operation(earlier, in_warp.inclusive)),
          lane() == 0 ? earlier : T(operation(earlier, in_warp.exclusive))};
}

// The last thread adds the group's total to the atomic, and all learn what it held before.
template <class Group, class Atomic, class T, class Operation>
POBI_DEVICE T claim(const Group& group, Atomic& atomic, T inclusive, Operation& operation) {
  if (group.thread_rank() == group.size() - 1) inclusive = update(atomic, inclusive, operation);
  return group.shfl(inclusive, group.size() - 1);
}

}  // namespace detail

template <class Group, class T, class Operation = plus<T>>
POBI_DEVICE T inclusive_scan(const Group& group, T value, Operation operation = {}) {
  return detail::scan(group, value, operation).inclusive;
}

template <class Group, class T, class Operation = plus<T>>
POBI_DEVICE T exclusive_scan(const Group& group, T value, Operation operation = {}) {
  T earlier = detail::scan(group, value, operation).exclusive;
  return group.thread_rank() == 0 ? T{} : earlier;
}

template <class Group, class Atomic, class T, class Operation = plus<T>>
POBI_DEVICE T inclusive_scan_update(const Group& group, Atomic&& atomic, T value, Operation operation = {}) {
  T inclusive = inclusive_scan(group, value, operation);
  return operation(detail::claim(group, atomic, inclusive, operation), inclusive);
}

template <class Group, class Atomic, class T, class Operation = plus<T>>
POBI_DEVICE T exclusive_scan_update(const Group& group, Atomic&& atomic, T value, Operation operation = {}) {
  detail::prefixes<T> own = detail::scan(group, value, operation);
  T before = detail::claim(group, atomic, own.inclusive, operation);
  return group.thread_rank() == 0 ? before : T(operation(before, own.exclusive));
}

}  // namespace cooperative_groups::__v1
