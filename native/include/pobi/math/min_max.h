// min, max and abs in the global namespace, for every arithmetic type that CUDA gives them.
#pragma once

#include "intrinsics.h"

#define __POBI_INTEGER_EXTREMES(Result, smaller, larger, _Ap, _Bp)                             \
  __POBI_MATH constexpr Result smaller(_Ap a, _Bp b) { return (Result)a < (Result)b ? a : b; } \
  __POBI_MATH constexpr Result larger(_Ap a, _Bp b) { return (Result)a > (Result)b ? a : b; }

// Mixed operands compare as unsigned, as they do in C.
#define __POBI_INTEGER_OVERLOADS(Integer)                                                 \
  __POBI_INTEGER_EXTREMES(Integer, min, max, Integer, Integer)                            \
  __POBI_INTEGER_EXTREMES(unsigned Integer, min, max, unsigned Integer, unsigned Integer) \
  __POBI_INTEGER_EXTREMES(unsigned Integer, min, max, Integer, unsigned Integer)          \
  __POBI_INTEGER_EXTREMES(unsigned Integer, min, max, unsigned Integer, Integer)          \
  __POBI_DEVICE_MATH constexpr Integer abs(Integer x) {                                   \
    return x < 0 ? (Integer)(0 - static_cast<unsigned Integer>(x)) : x;                   \
  }
__POBI_INTEGER_OVERLOADS(int)
__POBI_INTEGER_OVERLOADS(long)
__POBI_INTEGER_OVERLOADS(long long)
__POBI_INTEGER_EXTREMES(unsigned, umin, umax, unsigned, unsigned)
__POBI_INTEGER_EXTREMES(long long, llmin, llmax, long long, long long)
__POBI_INTEGER_EXTREMES(unsigned long long, ullmin, ullmax, unsigned long long, unsigned long long)
#undef __POBI_INTEGER_OVERLOADS
#undef __POBI_INTEGER_EXTREMES

#define __POBI_REAL_EXTREMES(Result, _Ap, _Bp)                                             \
  __POBI_MATH Result min(_Ap a, _Bp b) { return __pobi_math::fmin(Result(a), Result(b)); } \
  __POBI_MATH Result max(_Ap a, _Bp b) { return __pobi_math::fmax(Result(a), Result(b)); }
__POBI_REAL_EXTREMES(float, float, float)
__POBI_REAL_EXTREMES(double, double, double)
__POBI_REAL_EXTREMES(double, float, double)
__POBI_REAL_EXTREMES(double, double, float)
#undef __POBI_REAL_EXTREMES

__POBI_DEVICE_MATH constexpr long labs(long x) { return abs(x); }
__POBI_DEVICE_MATH constexpr long long llabs(long long x) { return abs(x); }
__POBI_DEVICE_MATH constexpr float abs(float x) { return __builtin_fabsf(x); }
__POBI_DEVICE_MATH constexpr double abs(double x) { return __builtin_fabs(x); }

namespace std {
using ::abs;
using ::labs;
using ::llabs;
}  // namespace std
