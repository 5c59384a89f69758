// The arithmetic that translated pseudocode is made of. Floats round as the host's mode says.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "field.h"

namespace emulator {

template <class To, class From>
inline To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class Bits>
inline Bits low(Bits value, unsigned bits) {
  return bits >= 8 * sizeof(Bits) ? value : value & ((Bits(1) << bits) - 1);
}

inline i64 extended(u64 value, unsigned bits) {
  if (bits == 0 || bits >= 64) return bits ? value : 0;
  return i64(value << (64 - bits)) >> (64 - bits);
}

inline i128 extended(u128 value, unsigned bits) { return i128(value << (128 - bits)) >> (128 - bits); }

template <class Bits>
inline Bits inserted(Bits whole, unsigned start, unsigned bits, Bits part) {
  const Bits mask = low(~Bits(0), bits) << start;
  return (whole & ~mask) | (part << start & mask);
}

inline u64 shifted_left(u64 value, u64 count) { return count < 64 ? value << count : 0; }
inline u64 shifted_right(u64 value, u64 count) { return count < 64 ? value >> count : 0; }
inline i64 shifted_right(i64 value, u64 count) { return value >> (count < 64 ? count : 63); }
inline i64 within(i64 value, i64 least, i64 most) {
  return value < least ? least : value > most ? most : value;
}
u64 reversed(u64 value, unsigned bits);

inline double from_f64(u64 bits) { return same_bits<double>(bits); }
inline float from_f32(u64 bits) { return same_bits<float>(u32(bits)); }
inline float from_bf16(u64 bits) { return from_f32(bits << 16); }
// A double holds the sum or product of two halves exactly, so arithmetic on them rounds only once.
double from_f16(u64 bits);

inline u64 to_f64(double value) { return same_bits<u64>(value); }
inline u64 to_f32(float value) { return same_bits<u32>(value); }
u64 to_f16(double value);
u64 to_bf16(float value);

// Unlike the host's conversion, these leave a signalling NaN signalling.
inline u64 widen_f32(u64 bits) {
  if (!std::isnan(from_f32(bits))) return to_f64(from_f32(bits));
  return (bits >> 31) << 63 | u64(0x7ff) << 52 | low(bits, 23) << 29;
}
inline u64 widen_f16(u64 bits) { return to_f64(from_f16(bits)); }

// Toward zero. NaN gives 0, and large values stay beyond the range of every 32-bit type.
inline i64 truncated(double value) {
  if (std::fabs(value) < 0x1p40) return i64(value);
  return std::isnan(value) ? 0 : i64(std::copysign(0x1p40, value));
}

inline float flushed(float value) {
  return std::fabs(value) < std::numeric_limits<float>::min() ? std::copysign(0.0f, value) : value;
}

i64 normalized(double value, int least, int steps);
double round_to_even(double value);
float fraction(float value);
double fraction(double value);
double mantissa(double value);
int frexp_exponent(double value);
double scaled(double value, i64 power);
double log2_of(double value);
double pow_of(double base, double power);
double sin_of_turns(double turns);
double cos_of_turns(double turns);
// Drops the bits that hardware's double-precision reciprocal and roots do not promise.
double rough(double value);
// 53 bits of 2 / pi as an integer, after the first `skipped`.
double two_over_pi_bits(u64 skipped);
// (a * b + c) * 2**power, wide enough that the caller's conversion is the only rounding to matter.
__float128 scaled_fma(double a, double b, double c, int power);

}  // namespace emulator
