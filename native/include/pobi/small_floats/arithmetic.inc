// Arithmetic, comparisons and operators. See sixteen_bits.inc.
//
// A float has more than twice these formats' digits, so one operation in float, rounded again, is correctly
// rounded.

namespace __pobi_small {
// Clamps to [0, 1], and turns a NaN into zero.
POBI_HOST_DEVICE __POBI_ONE saturated(__POBI_ONE a) {
  float x = __POBI_WIDEN(a);
  return x > 1 ? __POBI_NARROW(1.0f) : x > 0 ? a : __POBI_MAKE(0);
}

// Orders patterns as their numbers, with -0 below +0.
POBI_HOST_DEVICE int rank(__POBI_ONE a) {
  return __POBI_BITS(a) & 0x8000 ? 0x7fff - __POBI_BITS(a) : __POBI_BITS(a);
}
}  // namespace __pobi_small

#define __POBI_SMALL_UNARY(name, pair_name, result)                 \
  POBI_HOST_DEVICE __POBI_ONE name(__POBI_ONE a) { return result; } \
  POBI_HOST_DEVICE __POBI_TWO pair_name(__POBI_TWO a) { return {name(a.x), name(a.y)}; }
#define __POBI_SMALL_BINARY(name, pair_name, result)                              \
  POBI_HOST_DEVICE __POBI_ONE name(__POBI_ONE a, __POBI_ONE b) { return result; } \
  POBI_HOST_DEVICE __POBI_TWO pair_name(__POBI_TWO a, __POBI_TWO b) {             \
    return {name(a.x, b.x), name(a.y, b.y)};                                      \
  }
#define __POBI_SMALL_TERNARY(name, pair_name, result)                                           \
  POBI_HOST_DEVICE __POBI_ONE name(__POBI_ONE a, __POBI_ONE b, __POBI_ONE c) { return result; } \
  POBI_HOST_DEVICE __POBI_TWO pair_name(__POBI_TWO a, __POBI_TWO b, __POBI_TWO c) {             \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};                                          \
  }
#define __POBI_NAN __POBI_MAKE(0x7fff)

POBI_HOST_DEVICE bool __hisnan(__POBI_ONE a) {
  return (__POBI_BITS(a) & 0x7fffu) > __POBI_FORMAT::finite + 1;
}
POBI_HOST_DEVICE int __hisinf(__POBI_ONE a) {
  return (__POBI_BITS(a) & 0x7fffu) != __POBI_FORMAT::finite + 1 ? 0 : __POBI_BITS(a) & 0x8000 ? -1 : 1;
}
POBI_HOST_DEVICE __POBI_TWO __hisnan2(__POBI_TWO a) {
  return {__POBI_NARROW(__hisnan(a.x)), __POBI_NARROW(__hisnan(a.y))};
}

__POBI_SMALL_UNARY(__hneg, __hneg2, __hisnan(a) ? __POBI_NAN : __POBI_MAKE(__POBI_BITS(a) ^ 0x8000))
__POBI_SMALL_UNARY(__habs, __habs2, __hisnan(a) ? __POBI_NAN : __POBI_MAKE(__POBI_BITS(a) & 0x7fff))

#define __POBI_OPERATION(name, op)                                                      \
  __POBI_SMALL_BINARY(name, name##2, __POBI_NARROW(__POBI_WIDEN(a) op __POBI_WIDEN(b))) \
  __POBI_SMALL_BINARY(name##_rn, name##2_rn, name(a, b))                                \
  __POBI_SMALL_BINARY(name##_sat, name##2_sat, __pobi_small::saturated(name(a, b)))
__POBI_OPERATION(__hadd, +)
__POBI_OPERATION(__hsub, -)
__POBI_OPERATION(__hmul, *)
__POBI_SMALL_BINARY(__hdiv, __h2div, __POBI_NARROW(__POBI_WIDEN(a) / __POBI_WIDEN(b)))

#define __POBI_EXTREME(name, op)                                                    \
  __POBI_SMALL_BINARY(name##_nan, name##2_nan,                                      \
                      __hisnan(a) || __hisnan(b)                       ? __POBI_NAN \
                      : __pobi_small::rank(a) op __pobi_small::rank(b) ? a          \
                                                                       : b)         \
  __POBI_SMALL_BINARY(name, name##2, name##_nan(__hisnan(a) ? b : a, __hisnan(b) ? a : b))
__POBI_EXTREME(__hmin, <)
__POBI_EXTREME(__hmax, >)

__POBI_SMALL_TERNARY(__hfma, __hfma2,
                     __POBI_MAKE(__POBI_FORMAT::fma(__POBI_BITS(a), __POBI_BITS(b), __POBI_BITS(c))))
__POBI_SMALL_TERNARY(__hfma_sat, __hfma2_sat, __pobi_small::saturated(__hfma(a, b, c)))
__POBI_SMALL_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), __POBI_MAKE(0)))

// a * b + c on complex numbers.
POBI_HOST_DEVICE __POBI_TWO __hcmadd(__POBI_TWO a, __POBI_TWO b, __POBI_TWO c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

#define __POBI_COMPARISON(name, condition)                                                \
  POBI_HOST_DEVICE bool __h##name(__POBI_ONE a, __POBI_ONE b) {                           \
    float x = __POBI_WIDEN(a), y = __POBI_WIDEN(b);                                       \
    return condition;                                                                     \
  }                                                                                       \
  POBI_HOST_DEVICE __POBI_TWO __h##name##2(__POBI_TWO a, __POBI_TWO b) {                  \
    return {__POBI_NARROW(__h##name(a.x, b.x)), __POBI_NARROW(__h##name(a.y, b.y))};      \
  }                                                                                       \
  POBI_HOST_DEVICE unsigned __h##name##2_mask(__POBI_TWO a, __POBI_TWO b) {               \
    return (__h##name(a.x, b.x) ? 0xffffu : 0) | (__h##name(a.y, b.y) ? 0xffff0000u : 0); \
  }                                                                                       \
  POBI_HOST_DEVICE bool __hb##name##2(__POBI_TWO a, __POBI_TWO b) {                       \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                    \
  }
#define __POBI_COMPARISONS(name, condition) \
  __POBI_COMPARISON(name, condition) __POBI_COMPARISON(name##u, (condition) || __builtin_isunordered(x, y))
__POBI_COMPARISONS(eq, x == y)
__POBI_COMPARISONS(ne, x<y || x> y)
__POBI_COMPARISONS(lt, x < y)
__POBI_COMPARISONS(le, x <= y)
__POBI_COMPARISONS(gt, x > y)
__POBI_COMPARISONS(ge, x >= y)

#define __POBI_OPERATOR(Type, op, function)                                                  \
  POBI_HOST_DEVICE Type operator op(const Type& a, const Type& b) { return function(a, b); } \
  POBI_HOST_DEVICE Type& operator op## = (Type & a, const Type& b) { return a = function(a, b); }
#define __POBI_STEP(Type, op, by, one)                             \
  POBI_HOST_DEVICE Type& operator op(Type& a) { return a by one; } \
  POBI_HOST_DEVICE Type operator op(Type& a, int) {                \
    Type before = a;                                               \
    a by one;                                                      \
    return before;                                                 \
  }
#define __POBI_RELATION(Type, op, function) \
  POBI_HOST_DEVICE bool operator op(const Type& a, const Type& b) { return function(a, b); }
#define __POBI_OPERATORS(Type, suffix, divide, compare, one)                   \
  __POBI_OPERATOR(Type, +, __hadd##suffix)                                     \
  __POBI_OPERATOR(Type, -, __hsub##suffix)                                     \
  __POBI_OPERATOR(Type, *, __hmul##suffix)                                     \
  __POBI_OPERATOR(Type, /, divide)                                             \
  __POBI_STEP(Type, ++, +=, one)                                               \
  __POBI_STEP(Type, --, -=, one)                                               \
  POBI_HOST_DEVICE Type operator+(const Type& a) { return a; }                 \
  POBI_HOST_DEVICE Type operator-(const Type& a) { return __hneg##suffix(a); } \
  __POBI_RELATION(Type, ==, compare##eq##suffix)                               \
  __POBI_RELATION(Type, !=, compare##neu##suffix)                              \
  __POBI_RELATION(Type, <, compare##lt##suffix)                                \
  __POBI_RELATION(Type, <=, compare##le##suffix)                               \
  __POBI_RELATION(Type, >, compare##gt##suffix)                                \
  __POBI_RELATION(Type, >=, compare##ge##suffix)
#ifndef __POBI_NO_OPERATORS
__POBI_OPERATORS(__POBI_ONE, , __hdiv, __h, __POBI_NARROW(1.0f))
#endif
#ifndef __POBI_NO_PAIR_OPERATORS
__POBI_OPERATORS(__POBI_TWO, 2, __h2div, __hb, __POBI_NAMED(__float2, 2_rn)(1.0f))
#endif

#undef __POBI_OPERATORS
#undef __POBI_RELATION
#undef __POBI_STEP
#undef __POBI_OPERATOR
#undef __POBI_COMPARISONS
#undef __POBI_COMPARISON
#undef __POBI_EXTREME
#undef __POBI_OPERATION
#undef __POBI_NAN
#undef __POBI_SMALL_TERNARY
#undef __POBI_SMALL_BINARY
#undef __POBI_SMALL_UNARY
