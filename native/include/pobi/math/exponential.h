// Exponential and hyperbolic functions. Each takes a power of two out, and fits a polynomial to the rest.
#pragma once

#include "coefficients.h"

namespace __pobi_math {

// Past this, 2^x is zero or infinite even after a multiplication by any factor that is used here.
template <class _Fp>
__POBI_MATH constexpr _Fp exp2_limit() {
  return by_format<_Fp>(180, 1200);
}

template <class _Fp>
__POBI_MATH constexpr _Fp exp_limit() {
  return by_format<_Fp>(125, 830);
}

// What remains of x after taking out `count` times `step`.
template <class _Fp>
__POBI_MATH _Fp reduced(_Fp x, _Fp count, Pair<_Fp> step) {
  return fma(count, -step.lo, fma(count, -step.hi, x));
}

template <class _Fp>
__POBI_MATH _Fp exp(_Fp x) {
  x = clamp(x, -exp_limit<_Fp>(), exp_limit<_Fp>());
  Whole<_Fp> n = nearest_whole(x, log2_e<_Fp>().hi);
  _Fp r = reduced(x, n.real, ln_2<_Fp>());
  return scaled(polynomial(r, _Fp(1), _Fp(1), exp_tail(r)), n.integer);
}

template <class _Fp>
__POBI_MATH _Fp exp2(_Fp x) {
  x = clamp(x, -exp2_limit<_Fp>(), exp2_limit<_Fp>());
  Whole<_Fp> n = nearest_whole(x);
  _Fp r = x - n.real;
  return scaled(fma(r, exp2_tail(r), _Fp(1)), n.integer);
}

// For arguments whose result is known to be a normal number.
template <class _Fp>
__POBI_MATH _Fp moderate_exp2(_Fp x) {
  Whole<_Fp> n = nearest_whole(x);
  _Fp r = x - n.real;
  return fma(r, exp2_tail(r), _Fp(1)) * power_of_two<_Fp>(n.integer);
}

template <class _Fp>
__POBI_MATH _Fp exp10(_Fp x) {
  x = clamp(x, -exp_limit<_Fp>() / 2, exp_limit<_Fp>() / 2);
  Whole<_Fp> n = nearest_whole(x, log2_10<_Fp>().hi);
  _Fp r = reduced(x, n.real, log10_2<_Fp>());
  return scaled(fma(r, exp10_tail(r), _Fp(1)), n.integer);
}

// (head + tail) * 2^exponent, where the sum lies around 1 and has about three more bits than the format.
template <class _Fp>
struct Exponential {
  _Fp head;
  _Fp tail;
  Signed<_Fp> exponent;
};

template <class _Fp>
__POBI_MATH Exponential<_Fp> long_exp(Pair<_Fp> x) {
  _Fp limited = clamp(x.hi, -exp_limit<_Fp>(), exp_limit<_Fp>());
  Whole<_Fp> n = nearest_whole(limited, log2_e<_Fp>().hi);
  _Fp r_hi = fma(n.real, -ln_2<_Fp>().hi, limited);
  _Fp r_lo = fma(n.real, -ln_2<_Fp>().lo, limited == x.hi ? x.lo : _Fp(0));
  _Fp r = r_hi + r_lo;
  Pair<_Fp> head = ordered_sum(_Fp(1), r_hi);
  return {head.hi, head.lo + fma(r * r, exp_tail(r), r_lo), n.integer};
}

// factor * e^x, which may be in range where e^x is not.
template <class _Fp>
__POBI_MATH _Fp exp_times(Pair<_Fp> x, _Fp factor) {
  Exponential<_Fp> e = long_exp(x);
  return scaled(fma(e.head, factor, e.tail * factor), e.exponent);
}

// 2^-exponent, or some negligible number if the exponent is large.
template <class _Fp>
__POBI_MATH _Fp inverse_scale(Signed<_Fp> exponent) {
  return power_of_two<_Fp>(-at_most<Signed<_Fp>>(exponent, 100));
}

template <class _Fp>
__POBI_MATH _Fp expm1(_Fp x) {
  Exponential<_Fp> e = long_exp(pair(x < -40 ? _Fp(-40) : x));
  _Fp result = scaled((e.head - inverse_scale<_Fp>(e.exponent)) + e.tail, e.exponent);
  return fabs(x) < power_of_two<_Fp>(-Format<_Fp>::fraction_bits - 1) ? x : result;
}

// (e^x + sign * e^-x) / 2 for x >= 0.
template <class _Fp>
__POBI_MATH _Fp half_sum_of_exps(_Fp x, _Fp sign) {
  Exponential<_Fp> e = long_exp(pair(x));
  _Fp falling = inverse_scale<_Fp>(2 * e.exponent) / (e.head + e.tail);
  return scaled(e.head + fma(sign, falling, e.tail), e.exponent - 1);
}

template <class _Fp>
__POBI_MATH _Fp cosh(_Fp x) {
  return half_sum_of_exps(fabs(x), _Fp(1));
}

template <class _Fp>
__POBI_MATH _Fp sinh(_Fp x) {
  _Fp size = fabs(x), square = x * x;
  _Fp near = fma(size * square, sinh_tail(square), size);
  _Fp far = half_sum_of_exps(size, _Fp(-1));
  return copysign(size < 1 ? near : far, x);
}

template <class _Fp>
__POBI_MATH _Fp tanh(_Fp x) {
  _Fp size = fabs(x), square = x * x;
  _Fp near = fma(size * square, tanh_tail(square), size);
  _Fp growth = sizeof(_Fp) == sizeof(float) ? moderate_exp2(at_most(size, _Fp(20)) * (2 * log2_e<_Fp>().hi))
                                            : exp(2 * size);
  _Fp far = 1 - 2 / (growth + 1);
  return copysign(size < _Fp(0.8) ? near : far, x);
}

}  // namespace __pobi_math
