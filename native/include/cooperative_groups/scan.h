// Prefix scans over a tile or a coalesced group.
#pragma once

#include "../cooperative_groups.h"
#include "pobi/groups/operations.h"

namespace cooperative_groups::__v1 {
namespace detail {

template <class Group, class _Tp, class Operation>
POBI_DEVICE _Tp scan_lanes(const Group& group, _Tp value, Operation& operation) {
  for (unsigned distance = 1; distance < group.size(); distance *= 2) {
    _Tp earlier = group.shfl_up(value, distance);
    if (group.thread_rank() >= distance) value = operation(earlier, value);
  }
  return value;
}

// A thread's result with and without its own value. The first thread has none without.
template <class _Tp>
struct prefixes {
  _Tp inclusive, exclusive;
};

template <class Group, class _Tp, class Operation>
POBI_DEVICE auto scan(const Group& group, _Tp value, Operation& operation)
    -> decltype(group.get_mask(), prefixes<_Tp>{value, value}) {
  value = scan_lanes(group, value, operation);
  return {value, group.shfl_up(value, 1)};
}

template <unsigned Size, class _Tp, class Operation>
POBI_DEVICE prefixes<_Tp> scan(const tile<Size, true>& group, _Tp value, Operation& operation) {
  prefixes<_Tp> in_warp = scan(thread_block_tile<32>(0, 1), value, operation);
  unsigned warp = rank_in_block() % Size / 32;
  _Tp earlier = group.fold_warps(in_warp.inclusive, 31, 0, warp, operation);
  if (warp == 0) return in_warp;
  return {_Tp(operation(earlier, in_warp.inclusive)),
          lane() == 0 ? earlier : _Tp(operation(earlier, in_warp.exclusive))};
}

// The last thread adds the group's total to the atomic, and all learn what it held before.
template <class Group, class Atomic, class _Tp, class Operation>
POBI_DEVICE _Tp claim(const Group& group, Atomic& atomic, _Tp inclusive, Operation& operation) {
  if (group.thread_rank() == group.size() - 1) inclusive = update(atomic, inclusive, operation);
  return group.shfl(inclusive, group.size() - 1);
}

}  // namespace detail

template <class Group, class _Tp, class Operation = plus<_Tp>>
POBI_DEVICE _Tp inclusive_scan(const Group& group, _Tp value, Operation operation = {}) {
  return detail::scan(group, value, operation).inclusive;
}

template <class Group, class _Tp, class Operation = plus<_Tp>>
POBI_DEVICE _Tp exclusive_scan(const Group& group, _Tp value, Operation operation = {}) {
  _Tp earlier = detail::scan(group, value, operation).exclusive;
  return group.thread_rank() == 0 ? _Tp{} : earlier;
}

template <class Group, class Atomic, class _Tp, class Operation = plus<_Tp>>
POBI_DEVICE _Tp inclusive_scan_update(const Group& group, Atomic&& atomic, _Tp value,
                                      Operation operation = {}) {
  _Tp inclusive = inclusive_scan(group, value, operation);
  return operation(detail::claim(group, atomic, inclusive, operation), inclusive);
}

template <class Group, class Atomic, class _Tp, class Operation = plus<_Tp>>
POBI_DEVICE _Tp exclusive_scan_update(const Group& group, Atomic&& atomic, _Tp value,
                                      Operation operation = {}) {
  detail::prefixes<_Tp> own = detail::scan(group, value, operation);
  _Tp before = detail::claim(group, atomic, own.inclusive, operation);
  return group.thread_rank() == 0 ? before : _Tp(operation(before, own.exclusive));
}

}  // namespace cooperative_groups::__v1
