// Exponential and hyperbolic functions. Each takes a power of two out, and fits a polynomial to the rest.
#pragma once

#include "coefficients.h"

namespace __pobi_math {

// Past this, 2^x is zero or infinite even after a multiplication by any factor that is used here.
template <class Fp>
__POBI_MATH constexpr Fp exp2_limit() {
  return by_format<Fp>(180, 1200);
}

template <class Fp>
__POBI_MATH constexpr Fp exp_limit() {
  return by_format<Fp>(125, 830);
}

// What remains of x after taking out `count` times `step`.
template <class Fp>
__POBI_MATH Fp reduced(Fp x, Fp count, Pair<Fp> step) {
  return fma(count, -step.lo, fma(count, -step.hi, x));
}

template <class Fp>
__POBI_MATH Fp exp(Fp x) {
  x = clamp(x, -exp_limit<Fp>(), exp_limit<Fp>());
  Whole<Fp> n = nearest_whole(x, log2_e<Fp>().hi);
  Fp r = reduced(x, n.real, ln_2<Fp>());
  return scaled(polynomial(r, Fp(1), Fp(1), exp_tail(r)), n.integer);
}

template <class Fp>
__POBI_MATH Fp exp2(Fp x) {
  x = clamp(x, -exp2_limit<Fp>(), exp2_limit<Fp>());
  Whole<Fp> n = nearest_whole(x);
  Fp r = x - n.real;
  return scaled(fma(r, exp2_tail(r), Fp(1)), n.integer);
}

// For arguments whose result is known to be a normal number.
template <class Fp>
__POBI_MATH Fp moderate_exp2(Fp x) {
  Whole<Fp> n = nearest_whole(x);
  Fp r = x - n.real;
  return fma(r, exp2_tail(r), Fp(1)) * power_of_two<Fp>(n.integer);
}

template <class Fp>
__POBI_MATH Fp exp10(Fp x) {
  x = clamp(x, -exp_limit<Fp>() / 2, exp_limit<Fp>() / 2);
  Whole<Fp> n = nearest_whole(x, log2_10<Fp>().hi);
  Fp r = reduced(x, n.real, log10_2<Fp>());
  return scaled(fma(r, exp10_tail(r), Fp(1)), n.integer);
}

// (head + tail) * 2^exponent, where the sum lies around 1 and has about three more bits than the format.
template <class Fp>
struct Exponential {
  Fp head;
  Fp tail;
  Signed<Fp> exponent;
};

template <class Fp>
__POBI_MATH Exponential<Fp> long_exp(Pair<Fp> x) {
  Fp limited = clamp(x.hi, -exp_limit<Fp>(), exp_limit<Fp>());
  Whole<Fp> n = nearest_whole(limited, log2_e<Fp>().hi);
  Fp r_hi = fma(n.real, -ln_2<Fp>().hi, limited);
  Fp r_lo = fma(n.real, -ln_2<Fp>().lo, limited == x.hi ? x.lo : Fp(0));
  Fp r = r_hi + r_lo;
  Pair<Fp> head = ordered_sum(Fp(1), r_hi);
  return {head.hi, head.lo + fma(r * r, exp_tail(r), r_lo), n.integer};
}

// factor * e^x, which may be in range where e^x is not.
template <class Fp>
__POBI_MATH Fp exp_times(Pair<Fp> x, Fp factor) {
  Exponential<Fp> e = long_exp(x);
  return scaled(fma(e.head, factor, e.tail * factor), e.exponent);
}

// 2^-exponent, or some negligible number if the exponent is large.
template <class Fp>
__POBI_MATH Fp inverse_scale(Signed<Fp> exponent) {
  return power_of_two<Fp>(-at_most<Signed<Fp>>(exponent, 100));
}

template <class Fp>
__POBI_MATH Fp expm1(Fp x) {
  Exponential<Fp> e = long_exp(pair(x < -40 ? Fp(-40) : x));
  Fp result = scaled((e.head - inverse_scale<Fp>(e.exponent)) + e.tail, e.exponent);
  return fabs(x) < power_of_two<Fp>(-Format<Fp>::fraction_bits - 1) ? x : result;
}

// (e^x + sign * e^-x) / 2 for x >= 0.
template <class Fp>
__POBI_MATH Fp half_sum_of_exps(Fp x, Fp sign) {
  Exponential<Fp> e = long_exp(pair(x));
  Fp falling = inverse_scale<Fp>(2 * e.exponent) / (e.head + e.tail);
  return scaled(e.head + fma(sign, falling, e.tail), e.exponent - 1);
}

template <class Fp>
__POBI_MATH Fp cosh(Fp x) {
  return half_sum_of_exps(fabs(x), Fp(1));
}

template <class Fp>
__POBI_MATH Fp sinh(Fp x) {
  Fp size = fabs(x), square = x * x;
  Fp near = fma(size * square, sinh_tail(square), size);
  Fp far = half_sum_of_exps(size, Fp(-1));
  return copysign(size < 1 ? near : far, x);
}

template <class Fp>
__POBI_MATH Fp tanh(Fp x) {
  Fp size = fabs(x), square = x * x;
  Fp near = fma(size * square, tanh_tail(square), size);
  Fp growth = sizeof(Fp) == sizeof(float) ? moderate_exp2(at_most(size, Fp(20)) * (2 * log2_e<Fp>().hi))
                                          : exp(2 * size);
  Fp far = 1 - 2 / (growth + 1);
  return copysign(size < Fp(0.8) ? near : far, x);
}

}  // namespace __pobi_math
