#include "core/texel_conversions.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace pobi {
namespace {

uint32_t widen_half(uint32_t half) {
  uint32_t sign = half >> 15 << 31;
  uint32_t exponent = half >> 10 & 31;
  uint32_t fraction = half & 1023;
  if (exponent == 0) return sign | float_bits(fraction * 0x1p-24f);
  return sign | (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
}

// IEC 61966-2-1.
double srgb_to_linear(double value) {
  return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
}

uint32_t convert(uint32_t bits, uint32_t count, Encoding encoding, bool srgb) {
  int32_t with_sign = bits < count / 2 ? bits : bits - count;
  double fraction = bits / (count - 1.0);
  switch (encoding) {
    case Encoding::kSigned: return with_sign;
    case Encoding::kFloat: return widen_half(bits);
    case Encoding::kUnsignedNormalized: return float_bits(srgb ? srgb_to_linear(fraction) : fraction);
    case Encoding::kSignedNormalized: return float_bits(std::max(with_sign / (count / 2 - 1.0), -1.0));
    default: return bits;
  }
}

}  // namespace

std::vector<uint32_t> conversion_table(Encoding encoding, uint32_t channel_size, bool srgb) {
  std::vector<uint32_t> table(size_t{1} << 8 * channel_size);
  for (uint32_t bits = 0; bits < table.size(); ++bits)
    table[bits] = convert(bits, table.size(), encoding, srgb);
  return table;
}

uint32_t float_bits(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

}  // namespace pobi
