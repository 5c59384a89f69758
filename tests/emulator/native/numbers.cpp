#include "numbers.h"

#include <algorithm>
#include <cfenv>

#include "encodings.h"

namespace emulator {

u64 reversed(u64 value, unsigned bits) {
  u64 result = 0;
  for (unsigned bit = 0; bit < bits; ++bit) result = result << 1 | (value >> bit & 1);
  return result;
}

double from_f16(u64 bits) {
  const u64 sign = (bits >> 15 & 1) << 63, exponent = bits >> 10 & 31, fraction = low(bits, 10);
  if (exponent == 0) return from_f64(sign | to_f64(double(i64(fraction)) * 0x1p-24));
  return from_f64(sign | (exponent == 31 ? 0x7ff : exponent - 15 + 1023) << 52 | fraction << 42);
}

u64 to_f16(double value) {
  const u64 bits = to_f64(value), sign = bits >> 63 << 15;
  if (std::isnan(value)) return sign | 0x7e00 | low(bits >> 42, 10);
  if (std::isinf(value)) return sign | 0x7c00;
  const int exponent = std::max(int(bits >> 52 & 0x7ff) - 1023, -14);
  if (exponent > 15) {
    const int mode = std::fegetround();
    return sign | (mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD) ? 0x7c00 : 0x7bff);
  }
  // The last bit of this sum is worth the last bit of the half. A carry moves on into the exponent.
  const double sum = value + std::copysign(from_f64(u64(exponent + 42 + 1023) << 52), value);
  return sign | ((u64(exponent + 14) << 10) + low(to_f64(sum), 12));
}

u64 to_bf16(float value) {
  const u64 bits = to_f32(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

i64 normalized(double value, int least, int steps) {
  return std::isnan(value) ? 0 : i64(round_to_even(std::clamp<double>(value, least, 1) * steps));
}

double round_to_even(double value) {
  if (std::isinf(value)) return value;
  return std::copysign(value - std::remainder(value, 1.0), value);
}

template <class Float>
static Float fraction_below_one(Float value) {
  const Float result = value - std::floor(value);
  return result == 1 ? std::nextafter(Float(1), Float(0)) : result;
}

float fraction(float value) { return fraction_below_one(value); }
double fraction(double value) { return fraction_below_one(value); }

double mantissa(double value) {
  int exponent;
  return std::frexp(value, &exponent);
}

int frexp_exponent(double value) { return value == 0 ? 0 : std::ilogb(value) + 1; }
double scaled(double value, i64 power) { return std::ldexp(value, power); }
double log2_of(double value) { return std::log2(value); }
double pow_of(double base, double power) { return std::pow(base, power); }

double sin_of_turns(double turns) {
  const double reduced = std::remainder(turns, 1.0);
  if (turns != 0 && (reduced == 0 || std::fabs(reduced) == 0.5)) return 0;
  return std::sin(2 * M_PI * reduced);
}

double cos_of_turns(double turns) { return sin_of_turns(0.25 - std::fabs(std::remainder(turns, 1.0))); }

double rough(double value) {
  int exponent;
  if (!std::isfinite(value)) return value;
  const double significand = std::frexp(value, &exponent);
  // The last bit tells whether any were dropped. Division rounds correctly on a card, and with a divisor
  // whose bits are all ones it can do so only from such an estimate.
  const u64 bits = to_f64(significand), dropped = low(bits, 28);
  return std::ldexp(from_f64((bits - dropped) | (dropped != 0)), exponent);
}

double two_over_pi_bits(u64 skipped) {
  u64 bits = 0;
  for (u64 place = skipped; place < skipped + 53; ++place) {
    bits = bits << 1 | (place < sizeof kTwoOverPiBits && kTwoOverPiBits[place] == '1');
  }
  return bits;
}

__float128 scaled_fma(double a, double b, double c, int power) {
  return (__float128(a) * b + c) * std::ldexp(1.0, power);
}

}  // namespace emulator
