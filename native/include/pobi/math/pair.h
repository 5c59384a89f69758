// Arithmetic in about twice the precision, on unevaluated sums of two numbers.
//
// The compiler may fuse any `a * b + c`, which would spoil these error terms. So a product that goes into one
// comes from exact_product, never from `*`.
#pragma once

#include "basics.h"

namespace __pobi_math {

template <class Fp>
struct Pair {
  Fp hi;
  Fp lo;
};

template <class Fp>
__POBI_MATH Pair<Fp> pair(Fp x) {
  return {x, 0};
}

template <class Fp>
__POBI_MATH Pair<Fp> narrowed(double hi, double lo) {
  return {Fp(hi), Fp((hi - Fp(hi)) + lo)};
}

template <class Fp>
__POBI_MATH Fp rounded(Pair<Fp> x) {
  return x.hi + x.lo;
}

// Exact if |large| >= |small|.
template <class Fp>
__POBI_MATH Pair<Fp> ordered_sum(Fp large, Fp small) {
  Fp sum = large + small;
  return {sum, (large - sum) + small};
}

template <class Fp>
__POBI_MATH Pair<Fp> exact_sum(Fp a, Fp b) {
  Fp sum = a + b;
  Fp from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class Fp>
__POBI_MATH Pair<Fp> exact_product(Fp a, Fp b) {
  Fp product = fma(a, b, Fp(0));  // unlike a * b, this cannot be fused with a later addition
  return {product, fma(a, b, -product)};
}

template <class Fp>
__POBI_MATH Pair<Fp> operator-(Pair<Fp> x) {
  return {-x.hi, -x.lo};
}

template <class Fp>
__POBI_MATH Pair<Fp> operator+(Pair<Fp> a, Pair<Fp> b) {
  Pair<Fp> sum = exact_sum(a.hi, b.hi);
  return ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

template <class Fp>
__POBI_MATH Pair<Fp> operator-(Pair<Fp> a, Pair<Fp> b) {
  return a + -b;
}

template <class Fp>
__POBI_MATH Pair<Fp> operator*(Pair<Fp> a, Pair<Fp> b) {
  Pair<Fp> product = exact_product(a.hi, b.hi);
  return ordered_sum(product.hi, fma(a.hi, b.lo, fma(a.lo, b.hi, product.lo)));
}

template <class Fp>
__POBI_MATH Pair<Fp> operator/(Pair<Fp> a, Pair<Fp> b) {
  Fp inverse = 1 / b.hi;
  Fp quotient = exact_product(a.hi, inverse).hi;
  Fp remainder = fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo);
  return ordered_sum(quotient, remainder * inverse);
}

}  // namespace __pobi_math
