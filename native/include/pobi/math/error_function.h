// The error function, its complement, the normal distribution, and their inverses.
#pragma once

#include "exponential.h"
#include "logarithm.h"

namespace __pobi_math {

template <class _Fp>
__POBI_MATH _Fp erf(_Fp x) {
  _Fp size = at_most(fabs(x), by_format<_Fp>(4, 6));  // from here on the result rounds to 1
  _Fp near = fma(size, erf_tail(size * size), size);
  _Fp far = 1 - moderate_exp2(log2_erfc(size - 1));
  return copysign(size < 1 ? near : far, x);
}

// erfcx(x) for x >= 0. It falls like 1 / x, so (1 + 2 x) erfcx(x) is nearly constant on the whole half line.
template <class _Fp>
__POBI_MATH _Fp positive_erfcx(_Fp x) {
  _Fp limited = at_most(x, _Fp(1e30));
  _Fp place = (exact_sum(limited, _Fp(-4)) / exact_sum(limited, _Fp(4))).hi;
  _Fp result = (ordered_sum(_Fp(1), erfcx_tail(place)) / exact_sum(x, _Fp(0.5))).hi / 2;
  return x == infinity<_Fp>() ? _Fp(0) : result;
}

template <class _Fp>
__POBI_MATH _Fp erfcx(_Fp x) {
  _Fp mirrored = positive_erfcx(fabs(x));
  _Fp growth = exp_times(exact_product(x, x), _Fp(2));
  return x < 0 ? growth - mirrored : mirrored;
}

template <class _Fp>
__POBI_MATH _Fp erfc(_Fp x) {
  _Fp tail = exp_times(-exact_product(x, x), positive_erfcx(fabs(x)));
  return x < 0 ? 2 - tail : tail;
}

// Rounding x / sqrt(2) is harmless in erfcx, but the exponent must come from x itself.
template <class _Fp>
__POBI_MATH _Fp normcdf(_Fp x) {
  _Fp argument = fma(fabs(x), sqrt_2<_Fp>().hi / 2, _Fp(0));
  _Fp tail = exp_times(exact_product(x, -x / 2), positive_erfcx(argument) / 2);
  return x > 0 ? 1 - tail : tail;
}

// The y with erfc(y) = complement, from an estimate with a float's precision.
__POBI_MATH float refine_erfcinv(float y, float) { return y; }

// One step of Halley's method triples the digits.
__POBI_MATH_LARGE double refine_erfcinv(double y, double complement) {
  double lift = power_of_two<double>(60);  // keeps a subnormal complement's bits through the product
  double miss = exp_times(exact_product(y, y), complement * lift) / lift - positive_erfcx(y);
  double step = miss * (sqrt_pi<double>().hi / 2);
  return y - step / fma(y, step, 1.0);
}

// The y with erf(y) = x and erfc(y) = complement. Both lie from 0 to 1, and the smaller one is exact.
template <class _Fp>
__POBI_MATH _Fp positive_erfinv(_Fp x, _Fp complement) {
  _Fp w = -log(x < complement ? fma(-x, x, _Fp(1)) : fma(-complement, complement, 2 * complement));
  if (__builtin_expect(w > 4, false)) {
    _Fp root = sqrt(w), estimate = fma(root, _Fp(far_erfinv_tail(log(float(w)) - 3)), root);
    return complement == 0 ? infinity<_Fp>() : refine_erfcinv(estimate, complement);
  }
  return fma(x, near_erfinv_tail(w), x);
}

template <class _Fp>
__POBI_MATH _Fp erfinv(_Fp x) {
  return copysign(positive_erfinv(fabs(x), 1 - fabs(x)), x);
}

template <class _Fp>
__POBI_MATH _Fp erfcinv(_Fp x) {
  return copysign(positive_erfinv(fabs(1 - x), x > 1 ? 2 - x : x), 1 - x);
}

template <class _Fp>
__POBI_MATH _Fp normcdfinv(_Fp x) {
  return fma(-sqrt_2<_Fp>().hi, erfcinv(2 * x), _Fp(0));
}

}  // namespace __pobi_math
