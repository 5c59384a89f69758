// Copies that a group makes together. Each thread does its share at once, so waiting is only a barrier.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups::__v1 {
namespace detail {

template <class Unit, class Group>
POBI_DEVICE void copy_units(const Group& group, void* target, const void* source, size_t bytes) {
  for (size_t at = group.thread_rank() * sizeof(Unit); at < bytes; at += group.size() * sizeof(Unit)) {
    __builtin_memcpy((Unit*)((char*)target + at), (const Unit*)((const char*)source + at), sizeof(Unit));
  }
}

}  // namespace detail

// `bytes` may be a cuda::aligned_size_t.
template <class Group, class _Tp, class Size>
POBI_DEVICE void memcpy_async(const Group& group, _Tp* target, const _Tp* source, const Size& bytes) {
  if (((size_t)target | (size_t)source | (size_t)bytes) % sizeof(unsigned) == 0) {
    detail::copy_units<unsigned>(group, target, source, bytes);
  } else {
    detail::copy_units<char>(group, target, source, bytes);
  }
}

// These sizes count elements, and the smaller is copied.
template <class Group, class _Tp, class TargetSize, class SourceSize>
POBI_DEVICE void memcpy_async(const Group& group, _Tp* target, const TargetSize& room, const _Tp* source,
                              const SourceSize& count) {
  cooperative_groups::memcpy_async(group, target, source, __pobi::smaller<size_t>(room, count) * sizeof(_Tp));
}

template <class Group>
POBI_DEVICE void wait(const Group& group) {
  group.sync();
}

template <unsigned stages, class Group>
POBI_DEVICE void wait_prior(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups::__v1
