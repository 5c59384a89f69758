// isnan and its kin. The C++ library's own are constexpr and work in device code, so only NVRTC needs ours.
#pragma once

#include "functions.h"

#define __POBI_C_CLASSIFIERS(_Fp, suffix)                                          \
  __POBI_DEVICE_MATH int __isnan##suffix(_Fp x) { return __builtin_isnan(x); }     \
  __POBI_DEVICE_MATH int __isinf##suffix(_Fp x) { return __builtin_isinf(x); }     \
  __POBI_DEVICE_MATH int __finite##suffix(_Fp x) { return __builtin_isfinite(x); } \
  __POBI_DEVICE_MATH int __signbit##suffix(_Fp x) { return __pobi_math::is_negative(x); }
__POBI_C_CLASSIFIERS(float, f)
__POBI_C_CLASSIFIERS(double, )
#undef __POBI_C_CLASSIFIERS

#ifdef __CUDACC_RTC__
#define __POBI_CLASSIFIER(name)                                          \
  __POBI_DEVICE_MATH bool name(float x) { return __builtin_##name(x); }  \
  __POBI_DEVICE_MATH bool name(double x) { return __builtin_##name(x); } \
  template <class _Ap>                                                   \
  __POBI_DEVICE_MATH __pobi_math::IfArithmetic<bool, _Ap> name(_Ap x) {  \
    return __builtin_##name(double(x));                                  \
  }                                                                      \
  namespace std {                                                        \
  using ::name;                                                          \
  }
__POBI_CLASSIFIER(isnan)
__POBI_CLASSIFIER(isinf)
__POBI_CLASSIFIER(isfinite)
__POBI_CLASSIFIER(signbit)
#undef __POBI_CLASSIFIER
#endif
