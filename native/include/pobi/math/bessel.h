// Bessel functions. Orders 0 and 1 come from their power series in extended precision, from Hankel's
// expansion for large arguments, or from a Taylor series next to a zero. Higher orders come from recurrences.
#pragma once

#include "exponential.h"
#include "logarithm.h"
#include "trigonometric.h"

namespace __pobi_math {

// From here on, the smallest term of Hankel's expansion is below a double's precision.
constexpr double hankel_threshold = 20;

struct BesselSeries {
  Pair<double> plain;     // the sum of (x/2)^order (sign x^2/4)^k / (k! (k + order)!)
  Pair<double> harmonic;  // the same, each term times the mean of the harmonic numbers of k and k + order
};

__POBI_MATH BesselSeries bessel_series(int order, double x, double sign) {
  Pair<double> step = exact_product(x / 2, sign * x / 2);
  Pair<double> term = pair(order ? x / 2 : 1.0);
  Pair<double> mean = pair(order / 2.0);
  BesselSeries sums = {term, term * mean};
  for (double k = 1, negligible = term.hi * 1e-21; fabs(term.hi) > negligible; ++k) {
    Pair<double> inverse = pair(1.0) / pair(k * (k + order));
    term = term * step * inverse;
    mean = mean + pair(k + order / 2.0) * inverse;
    sums = {sums.plain + term, sums.harmonic + term * mean};
  }
  return sums;
}

// The terms of Hankel's expansion after its leading 1: those of even and of odd index, every other one of
// each times `sign`.
struct HankelSums {
  double even;
  double odd;
};

__POBI_MATH HankelSums hankel_sums(int order, double x, double sign, int terms = 40) {
  HankelSums sums = {0, 0};
  double term = 1, step = 0.125 / x;
  for (double k = 1; k < terms && fabs(term) > 1e-18; k += 2) {
    term *= (4 * order - (2 * k - 1) * (2 * k - 1)) * step / k;
    sums.odd += term;
    term *= sign * (4 * order - (2 * k + 1) * (2 * k + 1)) * step / (k + 1);
    sums.even += term;
  }
  return sums;
}

__POBI_MATH double far_bessel(bool second_kind, int order, double x, int terms = 40) {
  if (x == infinity<double>()) return 0;
  double sine, cosine;
  sincos(x, &sine, &cosine);
  // sqrt(2) times the sine and cosine of x - pi / 4. A higher order or the second kind lags by a quarter
  // turn.
  double s = sine - cosine, c = sine + cosine;
  unsigned lag = order + second_kind;
  HankelSums sums = hankel_sums(order, x, -1, terms);
  double wave = (1 + sums.even) * turned(5 - lag, s, c) - sums.odd * turned(4 - lag, s, c);
  return wave / (sqrt_pi<double>().hi * sqrt(x));
}

// Bessel's equation gives each term of the Taylor series from the four before it.
__POBI_MATH double bessel_near_zero(int order, BesselZero zero, double x) {
  double z = zero.place.hi, d = (x - z) - zero.place.lo;
  double oldest = 0, older = 0, old = 0, last = d, tail = 0;
  for (double k = 0; k < 20; ++k) {
    double earlier = (k * k + z * z - order) * old + d * (2 * z * older + d * oldest);
    double next = -d * (z * (k + 1) * (2 * k + 1) * last + d * earlier) / (z * z * (k + 1) * (k + 2));
    tail += next;
    oldest = older;
    older = old;
    old = last;
    last = next;
  }
  return zero.slope * (d + tail);
}

// J or Y of order 0 or 1, for x >= 0.
__POBI_MATH_LARGE double low_bessel(bool second_kind, int order, double x) {
  if (!(x < hankel_threshold)) return far_bessel(second_kind, order, x);
  for (int index = 0; index < 3; ++index) {
    BesselZero zero = bessel_zero(second_kind, order, index);
    if (fabs(x - zero.place.hi) < 0.125) return bessel_near_zero(order, zero, x);
  }
  BesselSeries sums = bessel_series(order, x, -1);
  if (!second_kind) return sums.plain.hi;
  if (x == 0) return -infinity<double>();
  if (order == 1 && x < 1e-20) return -two_over_pi<double>().hi / x;
  Pair<double> sum = (long_log(x) - ln_2<double>() + euler<double>()) * sums.plain - sums.harmonic;
  if (order == 1) sum = sum - pair(1.0) / pair(x);
  return (sum * two_over_pi<double>()).hi;
}

// The same for a float. Plain doubles are enough for the power series, except next to a zero.
__POBI_MATH float low_bessel(bool second_kind, int order, float narrow) {
  double x = narrow;
  if (!(x < 8)) return float(far_bessel(second_kind, order, x, 12));
  double step = -x * x / 4, coefficient = 1, mean = order / 2.0;
  double power = order ? x / 2 : 1, plain = power, harmonic = power * mean;
#pragma unroll
  for (int k = 1; k < 22; ++k) {
    coefficient /= k * (k + order);
    mean += (k + order / 2.0) / (k * (k + order));
    power *= step;
    plain = fma(power, coefficient, plain);
    harmonic = fma(power, coefficient * mean, harmonic);
  }
  double sum = (log(x / 2) + euler<double>().hi) * plain - harmonic - (order ? 1 / x : 0);
  double result = second_kind ? sum * two_over_pi<double>().hi : plain;
  bool is_doubtful = x == 0 || (x > 0.5 && fabs(result) < 1e-5);
  return float(is_doubtful ? low_bessel(second_kind, order, x) : result);
}

// The recurrence upwards, which is stable for Y, and for J while the order is below x.
__POBI_MATH double rising_bessel(bool second_kind, int order, double x) {
  double current = low_bessel(second_kind, 0, x);
  double next = low_bessel(second_kind, 1, x);
  for (int k = 1; k < order && is_finite(next); ++k) {
    double after = fma(2.0 * k / x, next, -current);
    current = next;
    next = after;
  }
  return order == 0 ? current : next;
}

// Above x, the ratios of successive orders come from a continued fraction.
__POBI_MATH_LARGE double jn(int order, double x) {
  if (order < 0 || x != x) return quiet_nan<double>();
  double size = fabs(x);
  int stable = size < order ? int(size) : order;
  double result = rising_bessel(false, stable, size);
  if (stable < order) {
    double ratio = 0;
    for (double k = order + 20 + floor(4 * sqrt(double(order))); k > stable; --k) {
      ratio = size / fma(-size, ratio, 2 * k);
      if (k <= order) result *= ratio;
    }
  }
  return order % 2 ? times_sign(result, x) : result;
}

__POBI_MATH_LARGE double yn(int order, double x) {
  return order < 0 || x < 0 ? quiet_nan<double>() : rising_bessel(true, order, x);
}

template <class _Fp>
__POBI_MATH _Fp j0(_Fp x) {
  return low_bessel(false, 0, fabs(x));
}

template <class _Fp>
__POBI_MATH _Fp j1(_Fp x) {
  return times_sign(low_bessel(false, 1, fabs(x)), x);
}

template <class _Fp>
__POBI_MATH _Fp y0(_Fp x) {
  return x < 0 ? quiet_nan<_Fp>() : low_bessel(true, 0, x);
}

template <class _Fp>
__POBI_MATH _Fp y1(_Fp x) {
  return x < 0 ? quiet_nan<_Fp>() : low_bessel(true, 1, x);
}

// I of order 0 or 1, for x >= 0.
__POBI_MATH_LARGE double modified_bessel(int order, double x) {
  if (x < hankel_threshold) return bessel_series(order, x, 1).plain.hi;
  if (!(x < 800)) return x * infinity<double>();
  HankelSums sums = hankel_sums(order, x, 1);
  double factor = 1 / sqrt(2 * pi<double>().hi * x);
  return exp_times(pair(x), fma(factor, sums.even - sums.odd, factor));
}

__POBI_MATH double cyl_bessel_i0(double x) { return modified_bessel(0, fabs(x)); }
__POBI_MATH double cyl_bessel_i1(double x) { return copysign(modified_bessel(1, fabs(x)), x); }

}  // namespace __pobi_math
