// The error function, its complement, the normal distribution, and their inverses.
#pragma once

#include "exponential.h"
#include "logarithm.h"

namespace __pobi_math {

template <class Fp>
__POBI_MATH Fp erf(Fp x) {
  Fp size = at_most(fabs(x), by_format<Fp>(4, 6));  // from here on the result rounds to 1
  Fp near = fma(size, erf_tail(size * size), size);
  Fp far = 1 - moderate_exp2(log2_erfc(size - 1));
  return copysign(size < 1 ? near : far, x);
}

// erfcx(x) for x >= 0. It falls like 1 / x, so (1 + 2 x) erfcx(x) is nearly constant on the whole half line.
template <class Fp>
__POBI_MATH Fp positive_erfcx(Fp x) {
  Fp place = (exact_sum(x, Fp(-4)) / exact_sum(x, Fp(4))).hi;
  Fp result = (ordered_sum(Fp(1), erfcx_tail(place)) / exact_sum(x, Fp(0.5))).hi / 2;
  return x > Fp(1e18) ? 1 / sqrt_pi<Fp>().hi / x : result;
}

template <class Fp>
__POBI_MATH Fp erfcx(Fp x) {
  Fp mirrored = positive_erfcx(fabs(x));
  Fp growth = exp_times(exact_product(x, x), Fp(2));
  return x < 0 ? growth - mirrored : mirrored;
}

template <class Fp>
__POBI_MATH Fp erfc(Fp x) {
  Fp tail = exp_times(-exact_product(x, x), positive_erfcx(fabs(x)));
  return x < 0 ? 2 - tail : tail;
}

// Rounding x / sqrt(2) is harmless in erfcx, but the exponent must come from x itself.
template <class Fp>
__POBI_MATH Fp normcdf(Fp x) {
  Fp argument = fma(fabs(x), sqrt_2<Fp>().hi / 2, Fp(0));
  Fp tail = exp_times(exact_product(x, -x / 2), positive_erfcx(argument) / 2);
  return x > 0 ? 1 - tail : tail;
}

// The y with erf(y) = x and erfc(y) = complement, to a float's precision. Both lie from 0 to 1, and the
// smaller one is exact.
template <class Fp>
__POBI_MATH Fp estimate_erfinv(Fp x, Fp complement) {
  Fp w = -log(x < complement ? fma(-x, x, Fp(1)) : fma(-complement, complement, 2 * complement));
  if (__builtin_expect(w > 4, false)) {
    Fp root = sqrt(w);
    return complement == 0 ? infinity<Fp>() : fma(root, Fp(far_erfinv_tail(log(float(w)) - 3)), root);
  }
  return fma(x, Fp(near_erfinv_tail(float(w))), x);
}

__POBI_MATH float positive_erfinv(float x, float complement) { return estimate_erfinv(x, complement); }

// One step of Halley's method triples the estimate's digits.
__POBI_MATH_LARGE double positive_erfinv(double x, double complement) {
  double y = estimate_erfinv(x, complement);
  if (!is_finite(y)) return y;
  double lift = power_of_two<double>(60);  // keeps a subnormal complement's bits through the product
  Pair<double> square = exact_product(y, y);
  double miss = x < complement ? (erf(y) - x) * exp(square.hi)
                               : exp_times(square, complement * lift) / lift - positive_erfcx(y);
  double step = miss * (sqrt_pi<double>().hi / 2);
  return y - step / fma(y, step, 1.0);
}

template <class Fp>
__POBI_MATH Fp erfinv(Fp x) {
  return copysign(positive_erfinv(fabs(x), 1 - fabs(x)), x);
}

template <class Fp>
__POBI_MATH Fp erfcinv(Fp x) {
  return copysign(positive_erfinv(fabs(1 - x), x > 1 ? 2 - x : x), 1 - x);
}

template <class Fp>
__POBI_MATH Fp normcdfinv(Fp x) {
  return fma(-sqrt_2<Fp>().hi, erfcinv(2 * x), Fp(0));
}

}  // namespace __pobi_math
