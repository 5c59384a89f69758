// Conversions between bit patterns of 8- and 16-bit floats and the built-in types, for host and device.
#pragma once

#include "../attributes.h"

#if defined(__CUDA__) && defined(__CUDA_ARCH__)
#define __POBI_SMALL_ARCH __CUDA_ARCH__
#else
#define __POBI_SMALL_ARCH 0
#endif

namespace __pobi_small {

enum class Rounding { rn, rz, ru, rd };

template <class To, class From>
POBI_HOST_DEVICE To bit_cast(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

// A binary format with subnormals, whose largest finite magnitude has the pattern `largest`.
template <int exponent_bits, int fraction_bits, unsigned largest>
struct Format {
  enum : unsigned { sign = 1u << (exponent_bits + fraction_bits), finite = largest, nan = sign - 1 };
  enum : int { bias = (1 << (exponent_bits - 1)) - 1 };

  // Rounds significand * 2^exponent. An overflow gives the pattern after `largest`.
  static POBI_HOST_DEVICE unsigned encode(bool negative, unsigned long long significand, int exponent,
                                          Rounding mode) {
    unsigned sign_bit = negative ? unsigned(sign) : 0;
    if (significand == 0) return sign_bit;
    int zeros = __builtin_clzll(significand);
    significand <<= zeros;
    int field = exponent + 63 - zeros + bias;
    int dropped = 63 - fraction_bits + (field < 1 ? 1 - field : 0);
    unsigned kept = dropped < 64 ? unsigned(significand >> dropped) : 0;
    unsigned long long rest = dropped <= 64 ? significand << (64 - dropped) : 1;
    bool is_nearest = mode == Rounding::rn, is_away = mode == (negative ? Rounding::rd : Rounding::ru);
    kept += is_nearest ? (rest | (kept & 1)) > 1ull << 63 : is_away && rest != 0;
    unsigned magnitude = (unsigned(field < 1 ? 0 : field - 1) << fraction_bits) + kept;
    return sign_bit | (magnitude > largest ? largest + (is_nearest || is_away) : magnitude);
  }

  static POBI_HOST_DEVICE unsigned from_double(double x, Rounding mode = Rounding::rn) {
    unsigned long long bits = bit_cast<unsigned long long>(x), unit = 1ull << 52;
    int field = int(bits >> 52) & 0x7ff;
    if (x != x) return nan;
    // Infinity must stay infinite in every mode. A subnormal double is far too small for its exponent to
    // matter.
    return encode(bits >> 63, (bits & (unit - 1)) | (field ? unit : 0), field - 1075,
                  field == 0x7ff ? Rounding::rn : mode);
  }

  template <class Integer>
  static POBI_HOST_DEVICE unsigned from_any_integer(Integer x, Rounding mode) {
    bool negative = x < 1 && x != 0;
    unsigned long long bits = x;
    return encode(negative, negative ? 0 - bits : bits, 0, mode);
  }

  // For formats whose subnormals are normal floats.
  static POBI_HOST_DEVICE float decode(unsigned bits) {
    unsigned magnitude = bits & nan, unit = 1u << fraction_bits;
    float size = bit_cast<float>((magnitude << (23 - fraction_bits)) + ((127 - bias) << 23));
    if (magnitude < unit) size = float(magnitude) * bit_cast<float>((128 - bias - fraction_bits) << 23);
    if (magnitude > largest) size = __builtin_inff();
    if (magnitude > largest + 1 || magnitude == nan) return bit_cast<float>(0x7fffffff);
    return bits & sign ? -size : size;
  }
};

// The exact a * b + c, rounded to odd in double, so that rounding it again is like rounding once.
POBI_HOST_DEVICE double fma_for_narrowing(double a, double b, double c) {
  double product = a * b, sum = product + c;  // the product of small floats is exact
  double from_c = sum - product, lost = (product - (sum - from_c)) + (c - from_c);
  unsigned long long bits = bit_cast<unsigned long long>(sum);
  if (lost > 0 || lost < 0) bits = (bits - ((lost < 0) != (sum < 0))) | 1;
  return bit_cast<double>(bits);
}

struct Half : Format<5, 10, 0x7bff> {
  static POBI_HOST_DEVICE float to_float(unsigned short bits) {
#if __POBI_SMALL_ARCH
    return float(bit_cast<_Float16>(bits));
#else
    return decode(bits);
#endif
  }

  static POBI_HOST_DEVICE unsigned short from_float(float x, Rounding mode = Rounding::rn) {
#if __POBI_SMALL_ARCH
    unsigned short bits;
    switch (mode) {
      case Rounding::rn: asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); break;
      case Rounding::rz: asm("cvt.rz.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); break;
      case Rounding::ru: asm("cvt.rp.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); break;
      case Rounding::rd: asm("cvt.rm.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); break;
    }
    return bits;
#else
    return from_double(x, mode);
#endif
  }

  // An integer that a float has to round overflows anyway.
  template <class Integer>
  static POBI_HOST_DEVICE unsigned short from_integer(Integer x, Rounding mode = Rounding::rn) {
    return from_float(float(x), mode);
  }

  static POBI_HOST_DEVICE unsigned short fma(unsigned short a, unsigned short b, unsigned short c) {
#if __POBI_SMALL_ARCH >= 530
    asm("fma.rn.f16 %0, %1, %2, %0;" : "+h"(c) : "h"(a), "h"(b));
    return c;
#else
    return from_double(fma_for_narrowing(to_float(a), to_float(b), to_float(c)));
#endif
  }
};

struct Bfloat16 : Format<8, 7, 0x7f7f> {
  static POBI_HOST_DEVICE float to_float(unsigned short bits) {
    return bit_cast<float>(unsigned(bits) << 16);
  }

  // The formats differ only in the fraction's length, so a carry does the rounding.
  static POBI_HOST_DEVICE unsigned short from_float(float x, Rounding mode = Rounding::rn) {
    unsigned bits = bit_cast<unsigned>(x);
    bool is_away = mode == (bits >> 31 ? Rounding::rd : Rounding::ru);
    unsigned push = mode == Rounding::rn ? 0x7fff + (bits >> 16 & 1) : is_away ? 0xffff : 0;
    return x != x ? unsigned(nan) : (bits + push) >> 16;
  }

  template <class Integer>
  static POBI_HOST_DEVICE unsigned short from_integer(Integer x, Rounding mode = Rounding::rn) {
    return __builtin_fabsf(float(x)) < 16777216.0f ? from_float(float(x), mode) : from_any_integer(x, mode);
  }

  static POBI_HOST_DEVICE unsigned short fma(unsigned short a, unsigned short b, unsigned short c) {
#if __POBI_SMALL_ARCH >= 800
    asm("fma.rn.bf16 %0, %1, %2, %0;" : "+h"(c) : "h"(a), "h"(b));
    return c;
#else
    return from_double(fma_for_narrowing(to_float(a), to_float(b), to_float(c)));
#endif
  }
};

// Saturates as PTX's cvt does, where a NaN becomes zero, or the top bit of a 64-bit integer.
template <class Integer>
POBI_HOST_DEVICE Integer to_integer(float x, Rounding mode = Rounding::rz) {
  const bool is_signed = Integer(-1) < Integer(1);
  const unsigned long long top = 1ull << (8 * sizeof(Integer) - 1);
  const float limit = is_signed ? float(top) : 2 * float(top);
  if (mode == Rounding::rn) x = __builtin_rintf(x);
  if (mode == Rounding::ru) x = __builtin_ceilf(x);
  if (mode == Rounding::rd) x = __builtin_floorf(x);
  if (x != x) return Integer(sizeof(Integer) == 8 ? top : 0);
  if (x >= limit) return Integer(is_signed ? top - 1 : ~0ull);
  if (x <= (is_signed ? -limit : 0)) return Integer(is_signed ? top : 0);
  return Integer(x);
}

}  // namespace __pobi_small

// clang-format off
#define __POBI_EACH_INTEGER(apply) \
  apply(short) apply(unsigned short) apply(int) apply(unsigned) \
  apply(long) apply(unsigned long) apply(long long) apply(unsigned long long)
#define __POBI_EACH_CHARACTER(apply) apply(char) apply(signed char) apply(unsigned char)
// clang-format on

// Pastes after expanding.
#define __POBI_JOIN(a, b, c) __POBI_JOIN_EXPANDED(a, b, c)
#define __POBI_JOIN_EXPANDED(a, b, c) a##b##c
