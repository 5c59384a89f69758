// wmma::fragment: one thread's share of a matrix.
#pragma once

#include "../../cuda_bf16.h"
#include "../../cuda_fp16.h"

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

namespace experimental {
namespace precision {
struct u4;
struct s4;
struct b1;
}  // namespace precision
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND = 2 };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
}  // namespace experimental

namespace detail {

// How elements are kept: `per_word` of them in each `storage`.
template <class Storage, int count = 1>
struct packing {
  typedef Storage storage;
  static constexpr int per_word = count;
};
template <class _Tp>
struct element : packing<_Tp> {};
template <>
struct element<precision::tf32> : packing<float> {};
template <>
struct element<experimental::precision::u4> : packing<unsigned, 8> {};
template <>
struct element<experimental::precision::s4> : packing<int, 8> {};
template <>
struct element<experimental::precision::b1> : packing<unsigned, 32> {};

// The warp shares a matrix evenly, except that operands of halves always have 16 elements a thread.
template <class Use, int m, int n, int k, class _Tp>
constexpr int count_elements() {
  return __is_same(Use, accumulator) ? m * n / 32
         : __is_same(_Tp, __half)    ? 16
                                     : (__is_same(Use, matrix_a) ? m : n) * k / 32;
}

template <class Layout>
struct is_by_columns {
  static constexpr int value = __is_same(Layout, col_major);
};

template <class _Tp>
POBI_DEVICE _Tp repeat(_Tp value, __pobi::size_tag<1>) {
  return value;
}

template <class _Tp, int count>
POBI_DEVICE _Tp repeat(_Tp value, __pobi::size_tag<count>) {
  constexpr unsigned mask = (1u << 32 / count) - 1;
  return (value & mask) * (~0u / mask);
}

}  // namespace detail

template <class Use, int m, int n, int k, class _Tp, class Layout = void>
class __align__(8) fragment {
 public:
  typedef _Tp element_type;
  typedef typename detail::element<_Tp>::storage storage_element_type;
  enum {
    num_elements = detail::count_elements<Use, m, n, k, _Tp>(),
    num_storage_elements = num_elements / detail::element<_Tp>::per_word
  };
  storage_element_type x[num_storage_elements];
};

template <class Use, int m, int n, int k, class _Tp, class Layout>
POBI_DEVICE void fill_fragment(fragment<Use, m, n, k, _Tp, Layout>& target,
                               const typename detail::element<_Tp>::storage& value) {
#pragma unroll
  for (auto& word : target.x)
    word = detail::repeat(value, __pobi::size_tag<detail::element<_Tp>::per_word>());
}

POBI_DEVICE float __float_to_tf32(float value) { return __builtin_bit_cast(float, __nvvm_f2tf32_rna(value)); }

}  // namespace wmma
}  // namespace nvcuda
