// Loads, stores and products of fragments, for each shape and type that PTX's wmma has.
#pragma once

#include "fragment.h"

namespace nvcuda {
namespace wmma {

// `shape` is a list (m, n, k). `Word` is the type in which clang's builtin moves the registers.
#define POBI_LIST(...) __VA_ARGS__
#define POBI_FRAGMENT(Use, shape, ...) fragment<Use, POBI_LIST shape, __VA_ARGS__>

#define POBI_LOAD(Use, shape, _Tp, Layout, Memory, Word, builtin)                                          \
  POBI_DEVICE void load_matrix_sync(POBI_FRAGMENT(Use, shape, _Tp, Layout) & target, const Memory* memory, \
                                    unsigned stride) {                                                     \
    builtin((Word*)target.x, (const Word*)memory, stride, detail::is_by_columns<Layout>::value);           \
  }

#define POBI_OPERANDS(shape, _Tp, Memory, Word, prefix, suffix)                   \
  POBI_LOAD(matrix_a, shape, _Tp, row_major, Memory, Word, prefix##_ld_a##suffix) \
  POBI_LOAD(matrix_a, shape, _Tp, col_major, Memory, Word, prefix##_ld_a##suffix) \
  POBI_LOAD(matrix_b, shape, _Tp, row_major, Memory, Word, prefix##_ld_b##suffix) \
  POBI_LOAD(matrix_b, shape, _Tp, col_major, Memory, Word, prefix##_ld_b##suffix)

// Elements smaller than a byte have one layout each.
#define POBI_PACKED_OPERANDS(shape, _Tp, prefix, suffix)                       \
  POBI_LOAD(matrix_a, shape, _Tp, row_major, void, int, prefix##_ld_a##suffix) \
  POBI_LOAD(matrix_b, shape, _Tp, col_major, void, int, prefix##_ld_b##suffix)

#define POBI_ACCUMULATOR(shape, _Tp, Word, load, store)                                                  \
  POBI_DEVICE void load_matrix_sync(POBI_FRAGMENT(accumulator, shape, _Tp) & target, const _Tp* memory,  \
                                    unsigned stride, layout_t layout) {                                  \
    if (layout == mem_row_major)                                                                         \
      load((Word*)target.x, (const Word*)memory, stride, 0);                                             \
    else                                                                                                 \
      load((Word*)target.x, (const Word*)memory, stride, 1);                                             \
  }                                                                                                      \
  POBI_DEVICE void store_matrix_sync(_Tp* memory, const POBI_FRAGMENT(accumulator, shape, _Tp) & source, \
                                     unsigned stride, layout_t layout) {                                 \
    if (layout == mem_row_major)                                                                         \
      store((Word*)memory, (Word*)source.x, stride, 0);                                                  \
    else                                                                                                 \
      store((Word*)memory, (Word*)source.x, stride, 1);                                                  \
  }

#define POBI_PRODUCT_OF(shape, _Tp, Result, Addend)                                 \
  template <class LayoutA, class LayoutB>                                           \
  POBI_DEVICE void mma_sync(POBI_FRAGMENT(accumulator, shape, Result) & d,          \
                            const POBI_FRAGMENT(matrix_a, shape, _Tp, LayoutA) & a, \
                            const POBI_FRAGMENT(matrix_b, shape, _Tp, LayoutB) & b, \
                            const POBI_FRAGMENT(accumulator, shape, Addend) & c, bool saturate = false)

#define POBI_LAYOUTS 2 * detail::is_by_columns<LayoutA>::value + detail::is_by_columns<LayoutB>::value

// PTX no longer saturates floating-point products, so it is done afterwards.
#define POBI_FLOAT_PRODUCT(shape, _Tp, Word, Result, ResultWord, Addend, AddendWord, builtin)               \
  POBI_PRODUCT_OF(shape, _Tp, Result, Addend) {                                                             \
    builtin((ResultWord*)d.x, (const Word*)a.x, (const Word*)b.x, (const AddendWord*)c.x, POBI_LAYOUTS, 0); \
    if (saturate) {                                                                                         \
      for (Result& value : d.x) value = detail::finite(value);                                              \
    }                                                                                                       \
  }

#define POBI_INTEGER_PRODUCT(shape, _Tp, builtin)                           \
  POBI_PRODUCT_OF(shape, _Tp, int, int) {                                   \
    if (saturate)                                                           \
      builtin(d.x, (const int*)a.x, (const int*)b.x, c.x, POBI_LAYOUTS, 1); \
    else                                                                    \
      builtin(d.x, (const int*)a.x, (const int*)b.x, c.x, POBI_LAYOUTS, 0); \
  }

namespace detail {
// An infinity becomes the largest finite value, and NaN becomes zero.
template <class _Tp>
POBI_DEVICE _Tp clamp(_Tp value, _Tp largest) {
  return value != value ? 0 : __pobi::smaller(__pobi::larger(value, -largest), largest);
}
POBI_DEVICE double finite(double value) { return clamp(value, __DBL_MAX__); }
POBI_DEVICE float finite(float value) { return clamp(value, __FLT_MAX__); }
POBI_DEVICE __half finite(__half value) { return __float2half(clamp(__half2float(value), 65504.0f)); }
}  // namespace detail

#define POBI_COMMON_SHAPE(name, shape)                                                                   \
  POBI_OPERANDS(shape, __half, __half, int, __hmma_##name, )                                             \
  POBI_OPERANDS(shape, __nv_bfloat16, __nv_bfloat16, int, __mma_bf16_##name, )                           \
  POBI_OPERANDS(shape, signed char, signed char, int, __imma_##name, _s8)                                \
  POBI_OPERANDS(shape, unsigned char, unsigned char, int, __imma_##name, _u8)                            \
  POBI_ACCUMULATOR(shape, __half, int, __hmma_##name##_ld_c_f16, __hmma_##name##_st_c_f16)               \
  POBI_ACCUMULATOR(shape, float, float, __hmma_##name##_ld_c_f32, __hmma_##name##_st_c_f32)              \
  POBI_ACCUMULATOR(shape, int, int, __imma_##name##_ld_c, __imma_##name##_st_c_i32)                      \
  POBI_FLOAT_PRODUCT(shape, __half, int, __half, int, __half, int, __hmma_##name##_mma_f16f16)           \
  POBI_FLOAT_PRODUCT(shape, __half, int, __half, int, float, float, __hmma_##name##_mma_f16f32)          \
  POBI_FLOAT_PRODUCT(shape, __half, int, float, float, __half, int, __hmma_##name##_mma_f32f16)          \
  POBI_FLOAT_PRODUCT(shape, __half, int, float, float, float, float, __hmma_##name##_mma_f32f32)         \
  POBI_FLOAT_PRODUCT(shape, __nv_bfloat16, int, float, float, float, float, __mma_bf16_##name##_mma_f32) \
  POBI_INTEGER_PRODUCT(shape, signed char, __imma_##name##_mma_s8)                                       \
  POBI_INTEGER_PRODUCT(shape, unsigned char, __imma_##name##_mma_u8)

POBI_COMMON_SHAPE(m16n16k16, (16, 16, 16))
POBI_COMMON_SHAPE(m32n8k16, (32, 8, 16))
POBI_COMMON_SHAPE(m8n32k16, (8, 32, 16))

POBI_OPERANDS((16, 16, 8), precision::tf32, float, int, __mma_tf32_m16n16k8, )
POBI_ACCUMULATOR((16, 16, 8), float, float, __mma_tf32_m16n16k8_ld_c, __mma_m16n16k8_st_c_f32)
POBI_FLOAT_PRODUCT((16, 16, 8), precision::tf32, int, float, float, float, float, __mma_tf32_m16n16k8_mma_f32)

POBI_OPERANDS((8, 8, 4), double, double, double, __dmma_m8n8k4, )
POBI_ACCUMULATOR((8, 8, 4), double, double, __dmma_m8n8k4_ld_c, __dmma_m8n8k4_st_c_f64)
POBI_FLOAT_PRODUCT((8, 8, 4), double, double, double, double, double, double, __dmma_m8n8k4_mma_f64)

POBI_PACKED_OPERANDS((8, 8, 32), experimental::precision::s4, __imma_m8n8k32, _s4)
POBI_PACKED_OPERANDS((8, 8, 32), experimental::precision::u4, __imma_m8n8k32, _u4)
POBI_ACCUMULATOR((8, 8, 32), int, int, __imma_m8n8k32_ld_c, __imma_m8n8k32_st_c_i32)
POBI_INTEGER_PRODUCT((8, 8, 32), experimental::precision::s4, __imma_m8n8k32_mma_s4)
POBI_INTEGER_PRODUCT((8, 8, 32), experimental::precision::u4, __imma_m8n8k32_mma_u4)

POBI_PACKED_OPERANDS((8, 8, 128), experimental::precision::b1, __bmma_m8n8k128, _b1)
POBI_ACCUMULATOR((8, 8, 128), int, int, __bmma_m8n8k128_ld_c, __bmma_m8n8k128_st_c_i32)

POBI_DEVICE void bmma_sync(fragment<accumulator, 8, 8, 128, int>& d,
                           const fragment<matrix_a, 8, 8, 128, experimental::precision::b1, row_major>& a,
                           const fragment<matrix_b, 8, 8, 128, experimental::precision::b1, col_major>& b,
                           const fragment<accumulator, 8, 8, 128, int>& c,
                           experimental::bmmaBitOp operation = experimental::bmmaBitOpXOR,
                           experimental::bmmaAccumulateOp = experimental::bmmaAccumulateOpPOPC) {
  if (operation == experimental::bmmaBitOpXOR) {
    __bmma_m8n8k128_mma_xor_popc_b1(d.x, (const int*)a.x, (const int*)b.x, c.x, 1);
  } else {
#if __CUDA_ARCH__ >= 800
    __bmma_m8n8k128_mma_and_popc_b1(d.x, (const int*)a.x, (const int*)b.x, c.x, 1);
#else
    __trap();
#endif
  }
}

#undef POBI_LIST
#undef POBI_FRAGMENT
#undef POBI_LOAD
#undef POBI_OPERANDS
#undef POBI_PACKED_OPERANDS
#undef POBI_ACCUMULATOR
#undef POBI_PRODUCT_OF
#undef POBI_LAYOUTS
#undef POBI_FLOAT_PRODUCT
#undef POBI_INTEGER_PRODUCT
#undef POBI_COMMON_SHAPE

}  // namespace wmma
}  // namespace nvcuda
