// Reductions over a tile or a coalesced group. Every thread gets the result.
#pragma once

#include "scan.h"

namespace cooperative_groups::__v1 {
namespace detail {

template <class T, class Operation>
POBI_DEVICE T reduce_all(const coalesced_group& group, T value, Operation& operation) {
  return group.shfl(scan_lanes(group, value, operation), group.size() - 1);
}

// Both threads of a pair put the lower rank's value first, so that all agree whatever the operation.
template <unsigned Size, class T, class Operation>
POBI_DEVICE T reduce_all(const tile<Size, false>& group, T value, Operation& operation) {
#pragma unroll
  for (unsigned distance = 1; distance < Size; distance *= 2) {
    T other = group.shfl_xor(value, distance);
    bool is_upper = lane() & distance;
    value = operation(is_upper ? other : value, is_upper ? value : other);
  }
  return value;
}

template <unsigned Size, class T, class Operation>
POBI_DEVICE T reduce_all(const tile<Size, true>& group, T value, Operation& operation) {
  return group.fold_warps(reduce_all(thread_block_tile<32>(0, 1), value, operation), 0, 0, Size / 32,
                          operation);
}

}  // namespace detail

template <class Group, class T, class Operation>
POBI_DEVICE auto reduce(const Group& group, T value, Operation operation)
    -> decltype(detail::copy_of(operation(value, value))) {
  return detail::reduce_all<>(group, decltype(detail::copy_of(operation(value, value)))(value), operation);
}

template <class Group, class Atomic, class T, class Operation>
POBI_DEVICE void reduce_update_async(const Group& group, Atomic&& atomic, T value, Operation operation) {
  auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) detail::update(atomic, total, operation);
}

template <class Group, class Atomic, class T, class Operation>
POBI_DEVICE auto reduce_store_async(const Group& group, Atomic&& atomic, T value, Operation operation)
    -> decltype(atomic.store(value)) {
  auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) atomic.store(total);
}

template <class Group, class Result, class T, class Operation>
POBI_DEVICE void reduce_store_async(const Group& group, Result* result, T value, Operation operation) {
  auto total = reduce(group, value, operation);
  if (group.thread_rank() == 0) *result = total;
}

}  // namespace cooperative_groups::__v1
