// The gamma function and its logarithm, both from one logarithm in extended precision.
#pragma once

#include "exponential.h"
#include "logarithm.h"
#include "trigonometric.h"

namespace __pobi_math {

__POBI_MATH Pair<double> long_log_of_size(Pair<double> x) { return long_log(fabs(x.hi)) + pair(x.lo / x.hi); }

// Steps from x to the interval around 2 by gamma(x + 1) = x gamma(x). Every factor is exact.
__POBI_MATH Pair<double> small_lgamma(double x) {
  double whole = rint(x), t = x - whole;
  Pair<double> slope = pair(1.0) - euler<double>() + exact_product(t, lgamma_tail(t));
  Pair<double> product = pair(1.0);
  for (double k = fmin(whole, 2.0); k < fmax(whole, 2.0); ++k) product = product * exact_sum(k, t);
  Pair<double> steps = long_log_of_size(product);
  return pair(t) * slope + (whole < 2 ? -steps : steps);
}

__POBI_MATH Pair<double> stirling_lgamma(double x) {
  double inverse = 1 / x;
  Pair<double> correction = half_ln_2pi<double>() + exact_product(inverse, stirling_tail(inverse * inverse));
  return exact_sum(x, -0.5) * long_log(x) - pair(x) + correction;
}

// log |gamma(x)|, away from the poles and far from overflow.
__POBI_MATH_LARGE Pair<double> long_lgamma(double x) {
  if (fabs(x) < 12) return small_lgamma(x);
  Pair<double> mirrored = stirling_lgamma(fabs(x));
  if (x > 0) return mirrored;
  return long_log_of_size(pi<double>() / exact_product(x, sinpi(x))) - mirrored;
}

// The same steps for a float, where plain doubles have all the extra precision that is needed.
__POBI_MATH_LARGE Pair<double> long_lgamma(float narrow) {
  double x = narrow, size = fabs(x);
  if (size < 12) {
    double whole = rint(x), t = x - whole, product = 1;
    for (double k = fmin(whole, 2.0); k < fmax(whole, 2.0); ++k) product *= k + t;
    double steps = log(fabs(product));
    return pair(t * fma(t, lgamma_tail(t), 1 - euler<double>().hi) + (whole < 2 ? -steps : steps));
  }
  double inverse = 1 / size,
         correction = half_ln_2pi<double>().hi + inverse * stirling_tail(inverse * inverse);
  double mirrored = (size - 0.5) * log(size) - size + correction;
  return pair(x > 0 ? mirrored : log(pi<double>().hi / fabs(x * sinpi(x))) - mirrored);
}

template <class _Fp>
__POBI_MATH bool is_gamma_pole(_Fp x) {
  return x <= 0 && x == trunc(x);
}

template <class _Fp>
__POBI_MATH _Fp lgamma(_Fp x) {
  if (is_gamma_pole(x)) return infinity<_Fp>();
  if (!(x < _Fp(1e20))) return x * (log(x) - 1);
  return _Fp(long_lgamma(x).hi);
}

template <class _Fp>
__POBI_MATH _Fp tgamma(_Fp x) {
  if (is_gamma_pole(x)) return x == 0 ? 1 / x : quiet_nan<_Fp>();
  if (!(x < 200)) return x * infinity<_Fp>();
  bool is_below_zero = x < 0 && floor(x) != 2 * floor(x / 2);
  return _Fp(exp_times(long_lgamma(x), is_below_zero ? -1.0 : 1.0));
}

}  // namespace __pobi_math
