// Reductions over a tile or a coalesced group. Every thread gets the result.
#pragma once

#include "scan.h"

namespace cooperative_groups::__v1 {
namespace detail {

template <class _Tp, class Operation>
POBI_DEVICE _Tp reduce_all(const coalesced_group& group, _Tp value, Operation& operation) {
  return group.shfl(scan_lanes(group, value, operation), group.size() - 1);
}

// Both threads of a pair put the lower rank's value first, so that all agree whatever the operation.
template <unsigned Size, class _Tp, class Operation>
POBI_DEVICE _Tp reduce_all(const tile<Size, false>& group, _Tp value, Operation& operation) {
#pragma unroll
  for (unsigned distance = 1; distance < Size; distance *= 2) {
    _Tp other = group.shfl_xor(value, distance);
    bool is_upper = lane() & distance;
    value = operation(is_upper ? other : value, is_upper ? value : other);
  }
  return value;
}

template <unsigned Size, class _Tp, class Operation>
POBI_DEVICE _Tp reduce_all(const tile<Size, true>& group, _Tp value, Operation& operation) {
  return group.fold_warps(reduce_all(thread_block_tile<32>(0, 1), value, operation), 0, 0, Size / 32,
                          operation);
}

}  // namespace detail

template <class Group, class _Tp, class Operation>
POBI_DEVICE auto reduce(const Group& group, _Tp value, Operation operation)
    -> decltype(detail::copy_of(operation(value, value))) {
  return detail::reduce_all<>(group, decltype(detail::copy_of(operation(value, value)))(value), operation);
}

template <class Group, class Atomic, class _Tp, class Operation>
POBI_DEVICE void reduce_update_async(const Group& group, Atomic&& atomic, _Tp value, Operation operation) {
  auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) detail::update(atomic, total, operation);
}

template <class Group, class Atomic, class _Tp, class Operation>
POBI_DEVICE auto reduce_store_async(const Group& group, Atomic&& atomic, _Tp value, Operation operation)
    -> decltype(atomic.store(value)) {
  auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) atomic.store(total);
}

template <class Group, class Result, class _Tp, class Operation>
POBI_DEVICE void reduce_store_async(const Group& group, Result* result, _Tp value, Operation operation) {
  auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) *result = total;
}

}  // namespace cooperative_groups::__v1
