// What the math library's algorithms are written in: formats, bit patterns and single IEEE operations.
#pragma once

#include "../attributes.h"

#define __POBI_MATH static __host__ __device__ inline __attribute__((always_inline))
// For large functions that are rarely called or rarely hot.
#define __POBI_MATH_LARGE static __host__ __device__ inline __attribute__((noinline))

namespace __pobi_math {

template <class Fp>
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

template <class Fp>
using Bits = typename Format<Fp>::Bits;
template <class Fp>
using Signed = typename Format<Fp>::Signed;

#define __POBI_ELEMENTARY(Fp, suffix)                                              \
  __POBI_MATH Fp fma(Fp a, Fp b, Fp c) { return __builtin_fma##suffix(a, b, c); }  \
  __POBI_MATH Fp fabs(Fp x) { return __builtin_fabs##suffix(x); }                  \
  __POBI_MATH Fp fmin(Fp x, Fp y) { return __builtin_fmin##suffix(x, y); }         \
  __POBI_MATH Fp fmax(Fp x, Fp y) { return __builtin_fmax##suffix(x, y); }         \
  __POBI_MATH Fp copysign(Fp x, Fp y) { return __builtin_copysign##suffix(x, y); } \
  __POBI_MATH Fp sqrt(Fp x) { return __builtin_sqrt##suffix(x); }                  \
  __POBI_MATH Fp rint(Fp x) { return __builtin_rint##suffix(x); }                  \
  __POBI_MATH Fp nearbyint(Fp x) { return __builtin_rint##suffix(x); }             \
  __POBI_MATH Fp trunc(Fp x) { return __builtin_trunc##suffix(x); }                \
  __POBI_MATH Fp floor(Fp x) { return __builtin_floor##suffix(x); }                \
  __POBI_MATH Fp ceil(Fp x) { return __builtin_ceil##suffix(x); }                  \
  __POBI_MATH Bits<Fp> bits_of(Fp x) { return __builtin_bit_cast(Bits<Fp>, x); }   \
  __POBI_MATH Fp from_bits(Bits<Fp> bits) { return __builtin_bit_cast(Fp, bits); } \
  __POBI_MATH Fp polynomial(Fp, Fp constant) { return constant; }
__POBI_ELEMENTARY(float, f)
__POBI_ELEMENTARY(double, )
#undef __POBI_ELEMENTARY

// Horner's rule. The coefficients start with the constant term.
template <class Fp, class... Higher>
__POBI_MATH Fp polynomial(Fp x, Fp constant, Fp linear, Higher... higher) {
  return fma(polynomial(x, linear, higher...), x, constant);
}

// The polynomial whose coefficients are the first, the third, the fifth...
template <class Fp, class... Skipped>
__POBI_MATH Fp every_other(Fp, Fp constant, Skipped...) {
  return constant;
}

template <class Fp, class... Higher>
__POBI_MATH Fp every_other(Fp x, Fp constant, Fp, Fp linear, Higher... higher) {
  return fma(every_other(x, linear, higher...), x, constant);
}

// Evaluates the even and the odd terms side by side, so that a processor waits half as long. That loses
// accuracy unless the terms fall quickly.
template <class Fp, class... Higher>
__POBI_MATH Fp split_polynomial(Fp x, Fp constant, Fp linear, Higher... higher) {
  Fp square = x * x;
  return fma(fma(every_other(square, higher...), x, every_other(square, linear, higher...)), x, constant);
}

template <class Fp>
__POBI_MATH constexpr Fp by_format(float if_float, double if_double) {
  return sizeof(Fp) == sizeof(float) ? Fp(if_float) : Fp(if_double);
}

template <class Fp>
__POBI_MATH constexpr Fp infinity() {
  return Fp(__builtin_inff());
}

template <class Fp>
__POBI_MATH constexpr Fp quiet_nan() {
  return Fp(__builtin_nanf(""));
}

template <class Fp>
__POBI_MATH bool is_finite(Fp x) {
  return fabs(x) < infinity<Fp>();
}

template <class Fp>
__POBI_MATH bool has_exponent(Fp x) {
  return (x != 0) & is_finite(x);
}

template <class Fp>
__POBI_MATH bool is_negative(Fp x) {
  return Signed<Fp>(bits_of(x)) < 0;
}

// x times the sign of `sign`.
template <class Fp>
__POBI_MATH Fp times_sign(Fp x, Fp sign) {
  return from_bits(bits_of(x) ^ (bits_of(sign) & bits_of(-Fp(0))));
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
template <class Fp>
__POBI_MATH Fp power_of_two(Signed<Fp> exponent) {
  return from_bits(Bits<Fp>(exponent + Format<Fp>::bias) << Format<Fp>::fraction_bits);
}

// x * 2^exponent for x near 1. Two factors reach the subnormals and infinity, and only the second one rounds.
template <class Fp>
__POBI_MATH Fp scaled(Fp x, Signed<Fp> exponent) {
  Signed<Fp> half = exponent >> 1;
  return x * power_of_two<Fp>(half) * power_of_two<Fp>(exponent - half);
}

// A whole number in both forms.
template <class Fp>
struct Whole {
  Fp real;
  Signed<Fp> integer;
};

// The whole number nearest to x * factor, which must be below 2^22 in float and 2^51 in double. Adding a
// large constant rounds it and leaves it in the low bits, which is cheaper than a saturating conversion.
template <class Fp>
__POBI_MATH Whole<Fp> nearest_whole(Fp x, Fp factor = 1) {
  Fp shift = Fp(1.5) * power_of_two<Fp>(Format<Fp>::fraction_bits);
  Fp shifted = fma(x, factor, shift);
  return {shifted - shift, Signed<Fp>(bits_of(shifted) - bits_of(shift))};
}

template <class Fp>
struct Decomposed {
  Fp mantissa;
  int exponent;
};

// A positive finite x as mantissa * 2^exponent, with the mantissa in [lowest, 2 lowest).
template <class Fp>
__POBI_MATH Decomposed<Fp> decompose(Fp x, Fp lowest) {
  constexpr int shift = Format<Fp>::fraction_bits;
  bool is_subnormal = x < power_of_two<Fp>(1 - Format<Fp>::bias);
  Bits<Fp> bits = bits_of(is_subnormal ? x * power_of_two<Fp>(shift) : x);
  Signed<Fp> exponent = Signed<Fp>(bits - bits_of(lowest)) >> shift;
  return {from_bits(bits - (Bits<Fp>(exponent) << shift)), int(exponent) - (is_subnormal ? shift : 0)};
}

}  // namespace __pobi_math
