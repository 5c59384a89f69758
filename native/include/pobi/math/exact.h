// Functions with exact results: exponents, rounding, neighbours and remainders.
#pragma once

#include "basics.h"

namespace __pobi_math {

template <class Fp>
__POBI_MATH Fp frexp(Fp x, int* exponent) {
  Decomposed<Fp> parts = decompose(fabs(x), Fp(0.5));
  *exponent = has_exponent(x) ? parts.exponent : 0;
  return has_exponent(x) ? copysign(parts.mantissa, x) : x;
}

template <class Fp>
__POBI_MATH Fp ldexp(Fp x, int shift) {
  constexpr int limit = Format<Fp>::bias * 3 / 2;
  int exponent;
  Fp mantissa = frexp(x, &exponent);
  return scaled(mantissa, clamp(exponent + clamp(shift, -2 * limit, 2 * limit), -limit, limit));
}

template <class Fp>
__POBI_MATH Fp scalbn(Fp x, int shift) {
  return ldexp(x, shift);
}

template <class Fp>
__POBI_MATH Fp scalbln(Fp x, long shift) {
  return ldexp(x, int(clamp<long>(shift, -__INT_MAX__, __INT_MAX__)));
}

template <class Fp>
__POBI_MATH int ilogb(Fp x) {
  int special = fabs(x) == infinity<Fp>() ? __INT_MAX__ : -__INT_MAX__ - 1;
  return has_exponent(x) ? decompose(fabs(x), Fp(1)).exponent : special;
}

template <class Fp>
__POBI_MATH Fp logb(Fp x) {
  Fp special = x == 0 ? -infinity<Fp>() : fabs(x);
  return has_exponent(x) ? Fp(ilogb(x)) : special;
}

// Adding the number just below 1/2 carries every tie over, and nothing that is below a tie.
template <class Fp>
__POBI_MATH Fp round(Fp x) {
  return trunc(x + copysign(from_bits(bits_of(Fp(0.5)) - 1), x));
}

template <class Fp>
__POBI_MATH Fp modf(Fp x, Fp* whole) {
  *whole = trunc(x);
  return copysign(fabs(x) == infinity<Fp>() ? Fp(0) : x - trunc(x), x);
}

template <class Fp>
__POBI_MATH Fp fdim(Fp x, Fp y) {
  return x <= y ? Fp(0) : x - y;
}

template <class Fp>
__POBI_MATH Fp nextafter(Fp x, Fp target) {
  if (__builtin_isunordered(x, target)) return x + target;
  if (x == target) return target;
  if (x == 0) return copysign(from_bits(Bits<Fp>(1)), target);
  return from_bits((x < target) == (x > 0) ? bits_of(x) + 1 : bits_of(x) - 1);
}

template <class Fp>
struct Division {
  Fp quotient;
  Fp remainder;
};

// For positive operands whose quotient fits the mantissa. The rounded quotient can only be one too large.
template <class Fp>
__POBI_MATH Division<Fp> short_division(Fp x, Fp y) {
  Fp quotient = trunc(x / y);
  Fp remainder = x < y ? x : fma(-quotient, y, x);
  bool is_over = remainder < 0;
  return {is_over ? quotient - 1 : quotient, is_over ? remainder + y : remainder};
}

// Divides |x| by |y|. Of a long quotient, only the last bits are right.
template <class Fp>
__POBI_MATH Division<Fp> long_division(Fp x, Fp y) {
  constexpr int digits = Format<Fp>::fraction_bits - 2;
  Fp rest = is_finite(x) && y != 0 ? fabs(x) : quiet_nan<Fp>();
  Fp divisor = fabs(y);
  while (__builtin_expect(rest > divisor * power_of_two<Fp>(digits), false)) {
    int shift = ilogb(rest) - ilogb(divisor) - digits;
    rest = short_division(rest, ldexp(divisor, shift < 3 ? 3 : shift)).remainder;
  }
  return short_division(rest, divisor);
}

template <class Fp>
__POBI_MATH Fp fmod(Fp x, Fp y) {
  return copysign(long_division(x, y).remainder, x);
}

template <class Fp>
__POBI_MATH Fp remquo(Fp x, Fp y, int* quotient) {
  Division<Fp> division = long_division(x, y);
  Fp rest = division.remainder, beyond = fabs(y) - rest;
  int last_bits = int(nearest_whole(division.quotient).integer);
  bool rounds_up = (rest > beyond) | ((rest == beyond) & (last_bits & 1));
  last_bits = (last_bits + rounds_up) & 7;
  *quotient = is_negative(x) == is_negative(y) ? last_bits : -last_bits;
  return times_sign(rounds_up ? -beyond : rest, x);
}

template <class Fp>
__POBI_MATH Fp remainder(Fp x, Fp y) {
  int quotient;
  return remquo(x, y, &quotient);
}

}  // namespace __pobi_math
