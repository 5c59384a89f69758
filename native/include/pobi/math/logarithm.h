// Logarithms and inverse hyperbolic functions. Each writes its argument as (1 + f) * 2^exponent, with 1 + f
// between sqrt(1/2) and sqrt(2).
#pragma once

#include "coefficients.h"

namespace __pobi_math {

template <class _Fp>
__POBI_MATH Decomposed<_Fp> decompose_around_one(_Fp x) {
  return decompose(x, sqrt_2<_Fp>().hi / 2);
}

// log(1 + f) - f.
__POBI_MATH float log1p_excess(float f) { return f * f * log1p_tail(f); }

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), whose series is far shorter. Writing 2 s as
// f - (1 - s) f^2 / 2 leaves the rounded s in a small term only.
__POBI_MATH double log1p_excess(double f) {
  double s = f / (2 + f), square = s * s;
  double half = f / 2;
  return fma(-half, f, s * fma(square, atanh_tail(square), half * f));
}

// `result`, unless x is outside the positive finite numbers.
template <class _Fp>
__POBI_MATH _Fp log_or_special(_Fp x, _Fp result) {
  _Fp not_positive = x == 0 ? -infinity<_Fp>() : quiet_nan<_Fp>();
  _Fp positive = x == infinity<_Fp>() ? x : result;
  return x > 0 ? positive : not_positive;
}

template <class _Fp>
__POBI_MATH _Fp assemble_log(_Fp exponent, _Fp f, _Fp excess) {
  return fma(exponent, ln_2<_Fp>().hi, f + fma(exponent, ln_2<_Fp>().lo, excess));
}

template <class _Fp>
__POBI_MATH _Fp log(_Fp x) {
  Decomposed<_Fp> parts = decompose_around_one(x);
  _Fp f = parts.mantissa - 1;
  return log_or_special(x, assemble_log(_Fp(parts.exponent), f, log1p_excess(f)));
}

// start + factor * log(1 + f).
template <class _Fp>
__POBI_MATH _Fp add_scaled_log1p(Pair<_Fp> start, Pair<_Fp> factor, _Fp f) {
  _Fp head = fma(f, factor.hi, start.hi);
  _Fp lost = fma(f, factor.hi, start.hi - head);
  return head + fma(log1p_excess(f), factor.hi, fma(f, factor.lo, lost + start.lo));
}

template <class _Fp>
__POBI_MATH _Fp log2(_Fp x) {
  Decomposed<_Fp> parts = decompose_around_one(x);
  return log_or_special(x, add_scaled_log1p(pair(_Fp(parts.exponent)), log2_e<_Fp>(), parts.mantissa - 1));
}

template <class _Fp>
__POBI_MATH _Fp log10(_Fp x) {
  Decomposed<_Fp> parts = decompose_around_one(x);
  Pair<_Fp> start = exact_product(_Fp(parts.exponent), log10_2<_Fp>().hi);
  start.lo = fma(_Fp(parts.exponent), log10_2<_Fp>().lo, start.lo);
  return log_or_special(x, add_scaled_log1p(start, log10_e<_Fp>(), parts.mantissa - 1));
}

template <class _Fp>
__POBI_MATH _Fp log1p(_Fp x) {
  Pair<_Fp> sum = ordered_sum(_Fp(1), x);
  Decomposed<_Fp> parts = decompose_around_one(sum.hi);
  bool is_near = parts.exponent == 0;
  _Fp f = is_near ? x : parts.mantissa - 1;
  _Fp correction = is_near ? _Fp(0) : sum.lo / sum.hi;
  _Fp result = assemble_log(_Fp(parts.exponent), f, log1p_excess(f) + correction);
  return log_or_special(sum.hi, copysign(result, x));
}

// The logarithm of a positive finite number, with about 11 more bits than the format.
template <class _Fp>
__POBI_MATH Pair<_Fp> long_log(_Fp x) {
  Decomposed<_Fp> parts = decompose_around_one(x);
  _Fp f = parts.mantissa - 1;
  Pair<_Fp> s = pair(f) / ordered_sum(_Fp(2), f);
  Pair<_Fp> square = s * s;
  Pair<_Fp> series =
      ordered_sum(two_thirds<_Fp>().hi, fma(square.hi, long_atanh_tail(square.hi), two_thirds<_Fp>().lo));
  Pair<_Fp> of_mantissa = Pair<_Fp>{2 * s.hi, 2 * s.lo} + s * square * series;
  return pair(_Fp(parts.exponent)) * ln_2<_Fp>() + of_mantissa;
}

// log(1 + excess), where 1 + excess is x + sqrt(x^2 +- 1). For a huge x that is 2 x, whose square would
// overflow.
template <class _Fp>
__POBI_MATH _Fp log_of_area(_Fp x, _Fp excess) {
  bool is_huge = x > power_of_two<_Fp>(Format<_Fp>::fraction_bits + 2);
  return log1p(is_huge ? x : excess) + (is_huge ? ln_2<_Fp>().hi : _Fp(0));
}

template <class _Fp>
__POBI_MATH _Fp asinh(_Fp x) {
  _Fp size = fabs(x);
  _Fp ratio = size / (1 + sqrt(fma(x, x, _Fp(1))));
  return copysign(log_of_area(size, fma(size, ratio, size)), x);
}

template <class _Fp>
__POBI_MATH _Fp acosh(_Fp x) {
  _Fp above = x - 1;
  _Fp result = log_of_area(x, above + sqrt(fma(above, above, 2 * above)));
  return x < 1 ? quiet_nan<_Fp>() : result;
}

template <class _Fp>
__POBI_MATH _Fp atanh(_Fp x) {
  _Fp size = fabs(x);
  _Fp result = log1p(2 * fma(size, size / (1 - size), size)) / 2;
  return size > 1 ? quiet_nan<_Fp>() : copysign(result, x);
}

}  // namespace __pobi_math
