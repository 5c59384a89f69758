// The operations for reductions and scans, and their atomic counterparts on cuda::atomic and
// cuda::atomic_ref.
#pragma once

#include "../attributes.h"

namespace cooperative_groups::__v1 {

#define POBI_OPERATION(name, result, fetch)                           \
  template <class _Tp>                                                \
  struct name {                                                       \
    POBI_DEVICE _Tp operator()(_Tp x, _Tp y) const { return result; } \
  };                                                                  \
  namespace detail {                                                  \
  template <class Atomic, class _Tp, class _Up>                       \
  POBI_DEVICE _Tp update(Atomic& atomic, _Tp value, name<_Up>) {      \
    return atomic.fetch(value);                                       \
  }                                                                   \
  }

// Despite their names, less and greater give a value and not a comparison.
POBI_OPERATION(plus, x + y, fetch_add)
POBI_OPERATION(less, y < x ? y : x, fetch_min)
POBI_OPERATION(greater, x < y ? y : x, fetch_max)
POBI_OPERATION(bit_and, x& y, fetch_and)
POBI_OPERATION(bit_or, x | y, fetch_or)
POBI_OPERATION(bit_xor, x ^ y, fetch_xor)

#undef POBI_OPERATION

namespace detail {
template <class Atomic, class _Tp, class Operation>
POBI_DEVICE _Tp update(Atomic& atomic, _Tp value, Operation operation) {
  auto old = atomic.load();
  while (!atomic.compare_exchange_weak(old, operation(old, value))) {
  }
  return old;
}
}  // namespace detail

}  // namespace cooperative_groups::__v1
