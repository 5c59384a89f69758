// Trigonometric functions and their inverses.
#pragma once

#include "coefficients.h"

namespace __pobi_math {

// quarters * pi / 2 + rest, where the rest is at most about pi / 4. Only the count's last two bits matter.
template <class _Fp>
struct Angle {
  Pair<_Fp> rest;
  Bits<_Fp> quarters;
};

// Multiplies x's integer mantissa by a window of the bits of 2 / pi: earlier bits would add whole turns, and
// later ones are too small to matter. No double is within 2^-62 of a multiple of pi / 2, so 128 bits are
// enough.
template <class _Fp>
__POBI_MATH_LARGE Angle<_Fp> reduce_huge_angle(_Fp x) {
  using Word = unsigned long long;
  using Wide = unsigned __int128;
  constexpr int point = Format<_Fp>::fraction_bits;
  Word mantissa = (bits_of(x) & ((Word(1) << point) - 1)) | Word(1) << point;
  int exponent = int(bits_of(x) >> point) - Format<_Fp>::bias - point;
  int index = (exponent + 62) / 64, shift = (exponent + 62) % 64;
  Word window[3];
  for (int i = 0; i < 3; ++i) {
    window[i] = two_over_pi_word(index + i) << shift | two_over_pi_word(index + i + 1) >> 1 >> (63 - shift);
  }
  // Quarter turns, with two bits before the point.
  Wide turns =
      (Wide(mantissa * window[0]) << 64) + Wide(mantissa) * window[1] + (Wide(mantissa) * window[2] >> 64);
  Wide fraction = turns << 2;
  // Three pieces of the fraction that the format holds exactly. The first has the sign.
  constexpr int width = sizeof(_Fp) == sizeof(float) ? 24 : 43;
  constexpr int first = width - 1, second = first + width, third = second + width;
  constexpr Word piece = (Word(1) << width) - 1;
  _Fp high = _Fp(Signed<_Fp>((long long)(fraction >> 64) >> (64 - first))) * power_of_two<_Fp>(-first);
  _Fp middle = _Fp(Bits<_Fp>(fraction >> (128 - second) & piece)) * power_of_two<_Fp>(-second);
  _Fp low = _Fp(Bits<_Fp>(fraction >> (128 - third) & piece)) * power_of_two<_Fp>(-third);
  return {(exact_sum(high, middle) + pair(low)) * half_pi<_Fp>(), (Bits<_Fp>(turns >> 125) + 1) / 2};
}

// x must not be negative.
template <class _Fp>
__POBI_MATH Angle<_Fp> reduce_angle(_Fp x) {
  Whole<_Fp> n = nearest_whole(x, two_over_pi<_Fp>().hi);
  _Fp exact = fma(n.real, -half_pi<_Fp>().hi, x);
  _Fp close = fma(n.real, -half_pi<_Fp>().lo, exact);
  _Fp lost = fma(n.real, -half_pi<_Fp>().lo, exact - close);
  Angle<_Fp> angle = {{fma(n.real, -half_pi_rest(x), close), lost}, Bits<_Fp>(n.integer)};
  if (__builtin_expect((x > by_format<_Fp>(1e5f, 1e9)) & (x < infinity<_Fp>()), false)) {
    angle = reduce_huge_angle(x);
  }
  return angle;
}

// The sine of an angle, from its quarter turns and the sine and cosine of its rest. A zero comes out
// positive.
template <class _Fp>
__POBI_MATH _Fp turned(Bits<_Fp> quarters, _Fp sine, _Fp cosine) {
  _Fp result = quarters & 1 ? cosine : sine;
  return quarters & 2 ? 0 - result : result;
}

template <class _Fp>
__POBI_MATH void sincos(_Fp x, _Fp* sine, _Fp* cosine) {
  Angle<_Fp> angle = reduce_angle(fabs(x));
  _Fp r = angle.rest.hi, square = r * r;
  _Fp s = fma(r * square, sin_tail(square), r);
  _Fp c = fma(square, cos_tail(square), _Fp(1));
  *sine = times_sign(turned(angle.quarters, s, c), x);
  *cosine = turned(angle.quarters + 1, s, c);
}

template <class _Fp>
__POBI_MATH void sincospi(_Fp x, _Fp* sine, _Fp* cosine) {
  _Fp within_turn = fma(_Fp(-2), rint(fabs(x) / 2), fabs(x));
  Whole<_Fp> quarters = nearest_whole(within_turn, _Fp(2));
  _Fp r = fma(quarters.real, _Fp(-0.5), within_turn), square = r * r;
  _Fp s = fma(r, pi<_Fp>().hi, r * fma(square, sinpi_tail(square), pi<_Fp>().lo));
  _Fp c = fma(square, cospi_tail(square), _Fp(1));
  *sine = times_sign(turned(quarters.integer, s, c), x);
  *cosine = turned(quarters.integer + 1, s, c);
}

#define __POBI_ONE_OF_BOTH(name, both, wanted) \
  template <class _Fp>                         \
  __POBI_MATH _Fp name(_Fp x) {                \
    _Fp sine, cosine;                          \
    both(x, &sine, &cosine);                   \
    return wanted;                             \
  }
__POBI_ONE_OF_BOTH(sin, sincos, sine)
__POBI_ONE_OF_BOTH(cos, sincos, cosine)
__POBI_ONE_OF_BOTH(sinpi, sincospi, sine)
__POBI_ONE_OF_BOTH(cospi, sincospi, cosine)
#undef __POBI_ONE_OF_BOTH

__POBI_MATH float tan(float x) {
  float sine, cosine;
  sincos(x, &sine, &cosine);
  return sine / cosine;
}

// The bound in double is too tight for a quotient of rounded values.
__POBI_MATH double tan(double x) {
  Angle<double> angle = reduce_angle(fabs(x));
  double r = angle.rest.hi, lost = angle.rest.lo, square = r * r;
  Pair<double> sine = ordered_sum(r, fma(r * square, sin_tail(square), lost));
  Pair<double> cosine = ordered_sum(1.0, fma(square, cos_tail(square), -r * lost));
  bool is_odd = angle.quarters & 1;
  Pair<double> above = {is_odd ? -cosine.hi : sine.hi, is_odd ? -cosine.lo : sine.lo};
  Pair<double> below = {is_odd ? sine.hi : cosine.hi, is_odd ? sine.lo : cosine.lo};
  return times_sign((above / below).hi, x);
}

// quarters * pi / 2 + factor * (head + tail), where the factor is a signed power of two.
template <class _Fp>
__POBI_MATH _Fp from_quarters(_Fp quarters, _Fp factor, _Fp head, _Fp tail) {
  return fma(quarters, half_pi<_Fp>().hi, factor * head) + fma(quarters, half_pi<_Fp>().lo, factor * tail);
}

// The arcsine of x itself up to 1/2, and above that of sqrt((1 - x) / 2), which is half of acos(x).
template <class _Fp>
__POBI_MATH Pair<_Fp> reduced_asin(_Fp x) {
  bool is_near = x <= _Fp(0.5);
  _Fp square = is_near ? x * x : fma(x, _Fp(-0.5), _Fp(0.5));
  _Fp root = sqrt(square);
  _Fp head = is_near ? x : root;
  return {head, head * square * asin_tail(square)};
}

template <class _Fp>
__POBI_MATH _Fp asin(_Fp x) {
  Pair<_Fp> angle = reduced_asin(fabs(x));
  _Fp far = from_quarters(_Fp(1), _Fp(-2), angle.hi, angle.lo);
  return copysign(fabs(x) <= _Fp(0.5) ? rounded(angle) : far, x);
}

template <class _Fp>
__POBI_MATH _Fp acos(_Fp x) {
  Pair<_Fp> angle = reduced_asin(fabs(x));
  bool is_near = fabs(x) <= _Fp(0.5);
  _Fp quarters = is_near ? 1 : x < 0 ? 2 : 0;
  return from_quarters(quarters, times_sign(is_near ? _Fp(-1) : _Fp(2), x), angle.hi, angle.lo);
}

// quarters * pi / 2 + sign * atan(ratio), for a ratio from 0 to 1.
template <class _Fp>
__POBI_MATH _Fp turned_atan(_Fp quarters, _Fp sign, _Fp ratio) {
  _Fp square = ratio * ratio;
  return from_quarters(quarters, sign, ratio, ratio * square * atan_tail(square));
}

template <class _Fp>
__POBI_MATH _Fp atan(_Fp x) {
  _Fp size = fabs(x), inverse = 1 / size;
  bool is_steep = size > 1;
  return copysign(turned_atan(_Fp(is_steep), is_steep ? _Fp(-1) : _Fp(1), is_steep ? inverse : size), x);
}

template <class _Fp>
__POBI_MATH _Fp atan2(_Fp y, _Fp x) {
  _Fp rise = fabs(y), run = fabs(x);
  bool is_steep = rise > run;
  _Fp smaller = is_steep ? run : rise, larger = is_steep ? rise : run;
  // 0 / 0 and infinity / infinity have angles too.
  _Fp ratio = (rise == run ? _Fp(run != 0) : smaller) / (rise == run ? _Fp(1) : larger);
  _Fp along_axis = is_negative(x) ? 2 : 0;
  _Fp quarters = is_steep ? _Fp(1) : along_axis;
  _Fp sign = times_sign(is_steep ? _Fp(-1) : _Fp(1), x);
  return copysign(turned_atan(quarters, sign, ratio), y);
}

}  // namespace __pobi_math
