// Powers, roots and Euclidean norms.
#pragma once

#include "exponential.h"
#include "logarithm.h"

namespace __pobi_math {

// x^y for a positive finite x. Floats stay floats, since many GPUs have slow doubles or none.
template <class _Fp>
__POBI_MATH _Fp positive_pow(_Fp x, _Fp y) {
  Pair<_Fp> logarithm = long_log(x);
  Pair<_Fp> power = exact_product(logarithm.hi, y);
  power.lo = fma(logarithm.lo, y, power.lo);
  return exp_times(power, _Fp(1));
}

template <class _Fp>
__POBI_MATH _Fp pow(_Fp x, _Fp y) {
  if (__builtin_constant_p(y) && y == 2) return x * x;
  _Fp size = fabs(x);
  bool is_whole = trunc(y) == y;
  bool is_odd = is_whole & (trunc(y / 2) != y / 2);
  bool is_extreme = (size == 0) | (size == infinity<_Fp>());

  _Fp result = positive_pow(size, y);
  result = x < 0 && !is_whole ? quiet_nan<_Fp>() : result;
  _Fp limit = (size == 0) == (y < 0) ? infinity<_Fp>() : _Fp(0);
  result = is_extreme ? limit : result;
  result = size == 1 && is_whole ? _Fp(1) : result;
  result = is_odd ? copysign(result, x) : result;
  result = __builtin_isunordered(x, y) ? quiet_nan<_Fp>() : result;
  return x == 1 || y == 0 ? _Fp(1) : result;
}

template <class _Fp>
__POBI_MATH _Fp rsqrt(_Fp x) {
  return 1 / sqrt(x);
}

// One step of third order towards x^(-1/3).
template <class _Fp>
__POBI_MATH _Fp refine_rcbrt(_Fp x, _Fp root) {
  _Fp error = fma(-x * root, root * root, _Fp(1));
  return fma(root * error, fma(error, _Fp(2) / 9, _Fp(1) / 3), root);
}

// |x| is mantissa * 8^exponent, and `inverse_root` is nearly mantissa^(-1/3).
template <class _Fp>
struct Cube {
  _Fp mantissa;
  _Fp inverse_root;
  int exponent;
};

template <class _Fp>
__POBI_MATH Cube<_Fp> as_cube(_Fp x) {
  Decomposed<_Fp> parts = decompose(fabs(x), _Fp(1));
  int exponent = nearest_whole(float(parts.exponent), 1.0f / 3).integer;
  _Fp mantissa = parts.mantissa * power_of_two<_Fp>(parts.exponent - 3 * exponent);
  _Fp root = refine_rcbrt(mantissa, _Fp(rcbrt_guess(float(mantissa))));
  return {mantissa, sizeof(_Fp) == sizeof(float) ? root : refine_rcbrt(mantissa, root), exponent};
}

template <class _Fp>
__POBI_MATH _Fp cbrt(_Fp x) {
  Cube<_Fp> cube = as_cube(x);
  _Fp inverse_square = cube.inverse_root * cube.inverse_root;
  _Fp root = cube.mantissa * inverse_square;
  root = fma(fma(-root * root, root, cube.mantissa), inverse_square * (_Fp(1) / 3), root);
  root = copysign(root * power_of_two<_Fp>(cube.exponent), x);
  return has_exponent(x) ? root : x;
}

template <class _Fp>
__POBI_MATH _Fp rcbrt(_Fp x) {
  Cube<_Fp> cube = as_cube(x);
  _Fp root = refine_rcbrt(cube.mantissa, cube.inverse_root);
  return has_exponent(x) ? copysign(root * power_of_two<_Fp>(-cube.exponent), x) : 1 / x;
}

// The sum of squares of coordinates that were multiplied by `scale`, so that it stays in range.
template <class _Fp>
struct Squares {
  Pair<_Fp> sum;
  _Fp scale;
  _Fp inverse_scale;
  bool has_infinity;
};

template <class _Fp>
__POBI_MATH Squares<_Fp> sum_squares(int count, const _Fp* coordinates) {
  _Fp largest = 0;
  for (int i = 0; i < count; ++i) largest = fabs(coordinates[i]) > largest ? fabs(coordinates[i]) : largest;
  constexpr int safe = Format<_Fp>::bias / 3, step = Format<_Fp>::bias * 3 / 4;
  int shift = largest > power_of_two<_Fp>(safe) ? -step : largest < power_of_two<_Fp>(-safe) ? step : 0;
  _Fp scale = power_of_two<_Fp>(shift);
  Pair<_Fp> sum = {0, 0};
  for (int i = 0; i < count; ++i) {
    Pair<_Fp> square = exact_product(coordinates[i] * scale, coordinates[i] * scale);
    Pair<_Fp> total = exact_sum(sum.hi, square.hi);
    sum = {total.hi, sum.lo + total.lo + square.lo};
  }
  return {sum, scale, power_of_two<_Fp>(-shift), largest == infinity<_Fp>()};
}

template <class _Fp>
__POBI_MATH _Fp norm(int count, const _Fp* coordinates) {
  Squares<_Fp> squares = sum_squares(count, coordinates);
  // Up to four terms lose too little to need the low part.
  _Fp root = sqrt(count <= 4 ? squares.sum.hi : rounded(squares.sum));
  return squares.has_infinity ? infinity<_Fp>() : root * squares.inverse_scale;
}

template <class _Fp>
__POBI_MATH _Fp rnorm(int count, const _Fp* coordinates) {
  Squares<_Fp> squares = sum_squares(count, coordinates);
  _Fp root = rsqrt(squares.sum.hi);
  Pair<_Fp> one = squares.sum * exact_product(root, root);
  _Fp refined = fma(root / 2, (1 - one.hi) - one.lo, root);
  return squares.has_infinity ? _Fp(0) : (squares.sum.hi == 0 ? root : refined) * squares.scale;
}

#define __POBI_SHORT_NORMS(norm, of_two)                 \
  template <class _Fp>                                   \
  __POBI_MATH _Fp of_two(_Fp x, _Fp y) {                 \
    const _Fp coordinates[] = {x, y};                    \
    return norm(2, coordinates);                         \
  }                                                      \
  template <class _Fp>                                   \
  __POBI_MATH _Fp norm##3d(_Fp x, _Fp y, _Fp z) {        \
    const _Fp coordinates[] = {x, y, z};                 \
    return norm(3, coordinates);                         \
  }                                                      \
  template <class _Fp>                                   \
  __POBI_MATH _Fp norm##4d(_Fp x, _Fp y, _Fp z, _Fp w) { \
    const _Fp coordinates[] = {x, y, z, w};              \
    return norm(4, coordinates);                         \
  }
__POBI_SHORT_NORMS(norm, hypot)
__POBI_SHORT_NORMS(rnorm, rhypot)
#undef __POBI_SHORT_NORMS

}  // namespace __pobi_math
