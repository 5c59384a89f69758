// Arithmetic in about twice the precision, on unevaluated sums of two numbers.
//
// The compiler may fuse any `a * b + c`, which would spoil these error terms. So a product that goes into one
// comes from exact_product, never from `*`.
#pragma once

#include "basics.h"

namespace __pobi_math {

template <class _Fp>
struct Pair {
  _Fp hi;
  _Fp lo;
};

template <class _Fp>
__POBI_MATH Pair<_Fp> pair(_Fp x) {
  return {x, 0};
}

template <class _Fp>
__POBI_MATH Pair<_Fp> narrowed(double hi, double lo) {
  return {_Fp(hi), _Fp((hi - _Fp(hi)) + lo)};
}

template <class _Fp>
__POBI_MATH _Fp rounded(Pair<_Fp> x) {
  return x.hi + x.lo;
}

// Exact if |large| >= |small|.
template <class _Fp>
__POBI_MATH Pair<_Fp> ordered_sum(_Fp large, _Fp small) {
  _Fp sum = large + small;
  return {sum, (large - sum) + small};
}

template <class _Fp>
__POBI_MATH Pair<_Fp> exact_sum(_Fp a, _Fp b) {
  _Fp sum = a + b;
  _Fp from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class _Fp>
__POBI_MATH Pair<_Fp> exact_product(_Fp a, _Fp b) {
  _Fp product = fma(a, b, _Fp(0));  // unlike a * b, this cannot be fused with a later addition
  return {product, fma(a, b, -product)};
}

template <class _Fp>
__POBI_MATH Pair<_Fp> operator-(Pair<_Fp> x) {
  return {-x.hi, -x.lo};
}

template <class _Fp>
__POBI_MATH Pair<_Fp> operator+(Pair<_Fp> a, Pair<_Fp> b) {
  Pair<_Fp> sum = exact_sum(a.hi, b.hi);
  return ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

template <class _Fp>
__POBI_MATH Pair<_Fp> operator-(Pair<_Fp> a, Pair<_Fp> b) {
  return a + -b;
}

template <class _Fp>
__POBI_MATH Pair<_Fp> operator*(Pair<_Fp> a, Pair<_Fp> b) {
  Pair<_Fp> product = exact_product(a.hi, b.hi);
  return ordered_sum(product.hi, fma(a.hi, b.lo, fma(a.lo, b.hi, product.lo)));
}

template <class _Fp>
__POBI_MATH Pair<_Fp> operator/(Pair<_Fp> a, Pair<_Fp> b) {
  _Fp inverse = 1 / b.hi;
  _Fp quotient = exact_product(a.hi, inverse).hi;
  _Fp remainder = fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo);
  return ordered_sum(quotient, remainder * inverse);
}

}  // namespace __pobi_math
