// Functions with exact results: exponents, rounding, neighbours and remainders.
#pragma once

#include "basics.h"

namespace __pobi_math {

template <class _Fp>
__POBI_MATH _Fp frexp(_Fp x, int* exponent) {
  Decomposed<_Fp> parts = decompose(fabs(x), _Fp(0.5));
  *exponent = has_exponent(x) ? parts.exponent : 0;
  return has_exponent(x) ? copysign(parts.mantissa, x) : x;
}

template <class _Fp>
__POBI_MATH _Fp ldexp(_Fp x, int shift) {
  constexpr int limit = Format<_Fp>::bias * 3 / 2;
  int exponent;
  _Fp mantissa = frexp(x, &exponent);
  return scaled(mantissa, clamp(exponent + clamp(shift, -2 * limit, 2 * limit), -limit, limit));
}

template <class _Fp>
__POBI_MATH _Fp scalbn(_Fp x, int shift) {
  return ldexp(x, shift);
}

template <class _Fp>
__POBI_MATH _Fp scalbln(_Fp x, long shift) {
  return ldexp(x, int(clamp<long>(shift, -__INT_MAX__, __INT_MAX__)));
}

template <class _Fp>
__POBI_MATH int ilogb(_Fp x) {
  int special = fabs(x) == infinity<_Fp>() ? __INT_MAX__ : -__INT_MAX__ - 1;
  return has_exponent(x) ? decompose(fabs(x), _Fp(1)).exponent : special;
}

template <class _Fp>
__POBI_MATH _Fp logb(_Fp x) {
  _Fp special = x == 0 ? -infinity<_Fp>() : fabs(x);
  return has_exponent(x) ? _Fp(ilogb(x)) : special;
}

// Adding the number just below 1/2 carries every tie over, and nothing that is below a tie.
template <class _Fp>
__POBI_MATH _Fp round(_Fp x) {
  return trunc(x + copysign(from_bits(bits_of(_Fp(0.5)) - 1), x));
}

template <class _Fp>
__POBI_MATH _Fp modf(_Fp x, _Fp* whole) {
  *whole = trunc(x);
  return copysign(fabs(x) == infinity<_Fp>() ? _Fp(0) : x - trunc(x), x);
}

template <class _Fp>
__POBI_MATH _Fp fdim(_Fp x, _Fp y) {
  return x <= y ? _Fp(0) : x - y;
}

template <class _Fp>
__POBI_MATH _Fp nextafter(_Fp x, _Fp target) {
  if (__builtin_isunordered(x, target)) return x + target;
  if (x == target) return target;
  if (x == 0) return copysign(from_bits(Bits<_Fp>(1)), target);
  return from_bits((x < target) == (x > 0) ? bits_of(x) + 1 : bits_of(x) - 1);
}

template <class _Fp>
struct Division {
  _Fp quotient;
  _Fp remainder;
};

// For positive operands whose quotient fits the mantissa. The rounded quotient can only be one too large.
template <class _Fp>
__POBI_MATH Division<_Fp> short_division(_Fp x, _Fp y) {
  _Fp quotient = trunc(x / y);
  _Fp remainder = x < y ? x : fma(-quotient, y, x);
  bool is_over = remainder < 0;
  return {is_over ? quotient - 1 : quotient, is_over ? remainder + y : remainder};
}

// Divides |x| by |y|. Of a long quotient, only the last bits are right.
template <class _Fp>
__POBI_MATH Division<_Fp> long_division(_Fp x, _Fp y) {
  constexpr int digits = Format<_Fp>::fraction_bits - 2;
  _Fp rest = is_finite(x) && y != 0 ? fabs(x) : quiet_nan<_Fp>();
  _Fp divisor = fabs(y);
  while (__builtin_expect(rest > divisor * power_of_two<_Fp>(digits), false)) {
    int shift = ilogb(rest) - ilogb(divisor) - digits;
    rest = short_division(rest, ldexp(divisor, shift < 3 ? 3 : shift)).remainder;
  }
  return short_division(rest, divisor);
}

template <class _Fp>
__POBI_MATH _Fp fmod(_Fp x, _Fp y) {
  return copysign(long_division(x, y).remainder, x);
}

template <class _Fp>
__POBI_MATH _Fp remquo(_Fp x, _Fp y, int* quotient) {
  Division<_Fp> division = long_division(x, y);
  _Fp rest = division.remainder, beyond = fabs(y) - rest;
  int last_bits = int(nearest_whole(division.quotient).integer);
  bool rounds_up = (rest > beyond) | ((rest == beyond) & (last_bits & 1));
  last_bits = (last_bits + rounds_up) & 7;
  *quotient = is_negative(x) == is_negative(y) ? last_bits : -last_bits;
  return times_sign(rounds_up ? -beyond : rest, x);
}

template <class _Fp>
__POBI_MATH _Fp remainder(_Fp x, _Fp y) {
  int quotient;
  return remquo(x, y, &quotient);
}

}  // namespace __pobi_math
