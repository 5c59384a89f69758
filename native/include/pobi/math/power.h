// Powers, roots and Euclidean norms.
#pragma once

#include "exponential.h"
#include "logarithm.h"

namespace __pobi_math {

// x^y for a positive finite x. The logarithm needs 8 more bits than a float has, and double is the cheapest
// way to get them.
__POBI_MATH float positive_pow(float x, float y) {
  Decomposed<float> parts = decompose_around_one(x);
  double f = parts.mantissa - 1;
  double s = f / (2 + f);
  double logarithm = fma(s, short_log2_ratio(s * s), double(parts.exponent));
  double power = clamp(y * logarithm, -200.0, 200.0);
  Whole<double> n = nearest_whole(power);
  double r = power - n.real;
  return float(fma(r, short_exp2_tail(r), 1.0) * power_of_two<double>(n.integer));
}

__POBI_MATH double positive_pow(double x, double y) {
  Pair<double> logarithm = long_log(x);
  Pair<double> power = exact_product(logarithm.hi, y);
  power.lo = fma(logarithm.lo, y, power.lo);
  return exp_times(power, 1.0);
}

template <class Fp>
__POBI_MATH Fp pow(Fp x, Fp y) {
  if (__builtin_constant_p(y) && y == 2) return x * x;
  Fp size = fabs(x);
  bool is_whole = trunc(y) == y;
  bool is_odd = is_whole & (trunc(y / 2) != y / 2);
  bool is_extreme = (size == 0) | (size == infinity<Fp>());

  Fp result = positive_pow(size, y);
  result = x < 0 && !is_whole ? quiet_nan<Fp>() : result;
  Fp limit = (size == 0) == (y < 0) ? infinity<Fp>() : Fp(0);
  result = is_extreme ? limit : result;
  result = size == 1 && is_whole ? Fp(1) : result;
  result = is_odd ? copysign(result, x) : result;
  result = __builtin_isunordered(x, y) ? quiet_nan<Fp>() : result;
  return x == 1 || y == 0 ? Fp(1) : result;
}

template <class Fp>
__POBI_MATH Fp rsqrt(Fp x) {
  return 1 / sqrt(x);
}

// One step of third order towards x^(-1/3).
template <class Fp>
__POBI_MATH Fp refine_rcbrt(Fp x, Fp root) {
  Fp error = fma(-x * root, root * root, Fp(1));
  return fma(root * error, fma(error, Fp(2) / 9, Fp(1) / 3), root);
}

// |x| is mantissa * 8^exponent, and `inverse_root` is nearly mantissa^(-1/3).
template <class Fp>
struct Cube {
  Fp mantissa;
  Fp inverse_root;
  int exponent;
};

template <class Fp>
__POBI_MATH Cube<Fp> as_cube(Fp x) {
  Decomposed<Fp> parts = decompose(fabs(x), Fp(1));
  int exponent = nearest_whole(float(parts.exponent), 1.0f / 3).integer;
  Fp mantissa = parts.mantissa * power_of_two<Fp>(parts.exponent - 3 * exponent);
  Fp root = refine_rcbrt(mantissa, Fp(rcbrt_guess(float(mantissa))));
  return {mantissa, sizeof(Fp) == sizeof(float) ? root : refine_rcbrt(mantissa, root), exponent};
}

template <class Fp>
__POBI_MATH Fp cbrt(Fp x) {
  Cube<Fp> cube = as_cube(x);
  Fp inverse_square = cube.inverse_root * cube.inverse_root;
  Fp root = cube.mantissa * inverse_square;
  root = fma(fma(-root * root, root, cube.mantissa), inverse_square * (Fp(1) / 3), root);
  root = copysign(root * power_of_two<Fp>(cube.exponent), x);
  return has_exponent(x) ? root : x;
}

template <class Fp>
__POBI_MATH Fp rcbrt(Fp x) {
  Cube<Fp> cube = as_cube(x);
  Fp root = refine_rcbrt(cube.mantissa, cube.inverse_root);
  return has_exponent(x) ? copysign(root * power_of_two<Fp>(-cube.exponent), x) : 1 / x;
}

// The sum of squares of coordinates that were multiplied by `scale`, so that it stays in range.
template <class Fp>
struct Squares {
  Pair<Fp> sum;
  Fp scale;
  Fp inverse_scale;
  bool has_infinity;
};

template <class Fp>
__POBI_MATH Squares<Fp> sum_squares(int count, const Fp* coordinates) {
  Fp largest = 0;
  for (int i = 0; i < count; ++i) largest = fabs(coordinates[i]) > largest ? fabs(coordinates[i]) : largest;
  constexpr int safe = Format<Fp>::bias / 3, step = Format<Fp>::bias * 3 / 4;
  int shift = largest > power_of_two<Fp>(safe) ? -step : largest < power_of_two<Fp>(-safe) ? step : 0;
  Fp scale = power_of_two<Fp>(shift);
  Pair<Fp> sum = {0, 0};
  for (int i = 0; i < count; ++i) {
    Pair<Fp> square = exact_product(coordinates[i] * scale, coordinates[i] * scale);
    Pair<Fp> total = exact_sum(sum.hi, square.hi);
    sum = {total.hi, sum.lo + total.lo + square.lo};
  }
  return {sum, scale, power_of_two<Fp>(-shift), largest == infinity<Fp>()};
}

template <class Fp>
__POBI_MATH Fp norm(int count, const Fp* coordinates) {
  Squares<Fp> squares = sum_squares(count, coordinates);
  // Up to four terms lose too little to need the low part.
  Fp root = sqrt(count <= 4 ? squares.sum.hi : rounded(squares.sum));
  return squares.has_infinity ? infinity<Fp>() : root * squares.inverse_scale;
}

template <class Fp>
__POBI_MATH Fp rnorm(int count, const Fp* coordinates) {
  Squares<Fp> squares = sum_squares(count, coordinates);
  Fp root = rsqrt(squares.sum.hi);
  Pair<Fp> one = squares.sum * exact_product(root, root);
  Fp refined = fma(root / 2, (1 - one.hi) - one.lo, root);
  return squares.has_infinity ? Fp(0) : (squares.sum.hi == 0 ? root : refined) * squares.scale;
}

#define __POBI_SHORT_NORMS(norm, of_two)            \
  template <class Fp>                               \
  __POBI_MATH Fp of_two(Fp x, Fp y) {               \
    const Fp coordinates[] = {x, y};                \
    return norm(2, coordinates);                    \
  }                                                 \
  template <class Fp>                               \
  __POBI_MATH Fp norm##3d(Fp x, Fp y, Fp z) {       \
    const Fp coordinates[] = {x, y, z};             \
    return norm(3, coordinates);                    \
  }                                                 \
  template <class Fp>                               \
  __POBI_MATH Fp norm##4d(Fp x, Fp y, Fp z, Fp w) { \
    const Fp coordinates[] = {x, y, z, w};          \
    return norm(4, coordinates);                    \
  }
__POBI_SHORT_NORMS(norm, hypot)
__POBI_SHORT_NORMS(rnorm, rhypot)
#undef __POBI_SHORT_NORMS

}  // namespace __pobi_math
