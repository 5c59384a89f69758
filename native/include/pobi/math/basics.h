// What the math library's algorithms are written in: formats, bit patterns and single IEEE operations.
#pragma once

#include "../attributes.h"

#define __POBI_MATH static __host__ __device__ inline __attribute__((always_inline))
// For large functions that are rarely called or rarely hot.
#define __POBI_MATH_LARGE static __host__ __device__ inline __attribute__((noinline))

namespace __pobi_math {

template <class _Fp>
struct Format;

template <>
struct Format<float> {
  using Bits = unsigned;
  using Signed = int;
  static constexpr int fraction_bits = 23;
  static constexpr int bias = 127;
};

template <>
struct Format<double> {
  using Bits = unsigned long long;
  using Signed = long long;
  static constexpr int fraction_bits = 52;
  static constexpr int bias = 1023;
};

template <class _Fp>
using Bits = typename Format<_Fp>::Bits;
template <class _Fp>
using Signed = typename Format<_Fp>::Signed;

#define __POBI_ELEMENTARY(_Fp, suffix)                                                \
  __POBI_MATH _Fp fma(_Fp a, _Fp b, _Fp c) { return __builtin_fma##suffix(a, b, c); } \
  __POBI_MATH _Fp fabs(_Fp x) { return __builtin_fabs##suffix(x); }                   \
  __POBI_MATH _Fp fmin(_Fp x, _Fp y) { return __builtin_fmin##suffix(x, y); }         \
  __POBI_MATH _Fp fmax(_Fp x, _Fp y) { return __builtin_fmax##suffix(x, y); }         \
  __POBI_MATH _Fp copysign(_Fp x, _Fp y) { return __builtin_copysign##suffix(x, y); } \
  __POBI_MATH _Fp sqrt(_Fp x) { return __builtin_sqrt##suffix(x); }                   \
  __POBI_MATH _Fp rint(_Fp x) { return __builtin_rint##suffix(x); }                   \
  __POBI_MATH _Fp nearbyint(_Fp x) { return __builtin_rint##suffix(x); }              \
  __POBI_MATH _Fp trunc(_Fp x) { return __builtin_trunc##suffix(x); }                 \
  __POBI_MATH _Fp floor(_Fp x) { return __builtin_floor##suffix(x); }                 \
  __POBI_MATH _Fp ceil(_Fp x) { return __builtin_ceil##suffix(x); }                   \
  __POBI_MATH Bits<_Fp> bits_of(_Fp x) { return __builtin_bit_cast(Bits<_Fp>, x); }   \
  __POBI_MATH _Fp from_bits(Bits<_Fp> bits) { return __builtin_bit_cast(_Fp, bits); } \
  __POBI_MATH _Fp polynomial(_Fp, _Fp constant) { return constant; }
__POBI_ELEMENTARY(float, f)
__POBI_ELEMENTARY(double, )
#undef __POBI_ELEMENTARY

// Horner's rule. The coefficients start with the constant term.
template <class _Fp, class... Higher>
__POBI_MATH _Fp polynomial(_Fp x, _Fp constant, _Fp linear, Higher... higher) {
  return fma(polynomial(x, linear, higher...), x, constant);
}

// The polynomial whose coefficients are the first, the third, the fifth...
template <class _Fp, class... Skipped>
__POBI_MATH _Fp every_other(_Fp, _Fp constant, Skipped...) {
  return constant;
}

template <class _Fp, class... Higher>
__POBI_MATH _Fp every_other(_Fp x, _Fp constant, _Fp, _Fp linear, Higher... higher) {
  return fma(every_other(x, linear, higher...), x, constant);
}

// Evaluates the even and the odd terms side by side, so that a processor waits half as long. That loses
// accuracy unless the terms fall quickly.
template <class _Fp, class... Higher>
__POBI_MATH _Fp split_polynomial(_Fp x, _Fp constant, _Fp linear, Higher... higher) {
  _Fp square = x * x;
  return fma(fma(every_other(square, higher...), x, every_other(square, linear, higher...)), x, constant);
}

template <class _Fp>
__POBI_MATH constexpr _Fp by_format(float if_float, double if_double) {
  return sizeof(_Fp) == sizeof(float) ? _Fp(if_float) : _Fp(if_double);
}

template <class _Fp>
__POBI_MATH constexpr _Fp infinity() {
  return _Fp(__builtin_inff());
}

template <class _Fp>
__POBI_MATH constexpr _Fp quiet_nan() {
  return _Fp(__builtin_nanf(""));
}

template <class _Fp>
__POBI_MATH bool is_finite(_Fp x) {
  return fabs(x) < infinity<_Fp>();
}

template <class _Fp>
__POBI_MATH bool has_exponent(_Fp x) {
  return (x != 0) & is_finite(x);
}

template <class _Fp>
__POBI_MATH bool is_negative(_Fp x) {
  return Signed<_Fp>(bits_of(x)) < 0;
}

// x times the sign of `sign`.
template <class _Fp>
__POBI_MATH _Fp times_sign(_Fp x, _Fp sign) {
  return from_bits(bits_of(x) ^ (bits_of(sign) & bits_of(-_Fp(0))));
}

// These keep a NaN, which fmin and fmax would drop.
template <class Number>
__POBI_MATH Number at_most(Number x, Number limit) {
  return x > limit ? limit : x;
}

template <class Number>
__POBI_MATH Number clamp(Number x, Number low, Number high) {
  return at_most(x < low ? low : x, high);
}

// The exponent must be that of a normal number.
template <class _Fp>
__POBI_MATH _Fp power_of_two(Signed<_Fp> exponent) {
  return from_bits(Bits<_Fp>(exponent + Format<_Fp>::bias) << Format<_Fp>::fraction_bits);
}

// x * 2^exponent for x near 1. Two factors reach the subnormals and infinity, and only the second one rounds.
template <class _Fp>
__POBI_MATH _Fp scaled(_Fp x, Signed<_Fp> exponent) {
  Signed<_Fp> half = exponent >> 1;
  return x * power_of_two<_Fp>(half) * power_of_two<_Fp>(exponent - half);
}

// A whole number in both forms.
template <class _Fp>
struct Whole {
  _Fp real;
  Signed<_Fp> integer;
};

// The whole number nearest to x * factor, which must be below 2^22 in float and 2^51 in double. Adding a
// large constant rounds it and leaves it in the low bits, which is cheaper than a saturating conversion.
template <class _Fp>
__POBI_MATH Whole<_Fp> nearest_whole(_Fp x, _Fp factor = 1) {
  _Fp shift = _Fp(1.5) * power_of_two<_Fp>(Format<_Fp>::fraction_bits);
  _Fp shifted = fma(x, factor, shift);
  return {shifted - shift, Signed<_Fp>(bits_of(shifted) - bits_of(shift))};
}

template <class _Fp>
struct Decomposed {
  _Fp mantissa;
  int exponent;
};

// A positive finite x as mantissa * 2^exponent, with the mantissa in [lowest, 2 lowest).
template <class _Fp>
__POBI_MATH Decomposed<_Fp> decompose(_Fp x, _Fp lowest) {
  constexpr int shift = Format<_Fp>::fraction_bits;
  bool is_subnormal = x < power_of_two<_Fp>(1 - Format<_Fp>::bias);
  Bits<_Fp> bits = bits_of(is_subnormal ? x * power_of_two<_Fp>(shift) : x);
  Signed<_Fp> exponent = Signed<_Fp>(bits - bits_of(lowest)) >> shift;
  return {from_bits(bits - (Bits<_Fp>(exponent) << shift)), int(exponent) - (is_subnormal ? shift : 0)};
}

}  // namespace __pobi_math
