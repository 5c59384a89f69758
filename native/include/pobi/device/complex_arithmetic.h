// The routines that clang calls to multiply and divide _Complex numbers, which std::complex is made of.
#pragma once

#include "../attributes.h"

#ifdef __CUDA_ARCH__

// These are the textbook product and Smith's quotient. Unlike the host's, they do not turn NaN back into
// infinity.
#define POBI_COMPLEX_ARITHMETIC(_Tp, multiply, divide)                             \
  extern "C" inline __device__ _Complex _Tp multiply(_Tp a, _Tp b, _Tp c, _Tp d) { \
    return __builtin_complex(a * c - b * d, a * d + b * c);                        \
  }                                                                                \
  extern "C" inline __device__ _Complex _Tp divide(_Tp a, _Tp b, _Tp c, _Tp d) {   \
    if (c == 0 && d == 0) return __builtin_complex(a / c, b / c);                  \
    if (__builtin_elementwise_abs(c) < __builtin_elementwise_abs(d)) {             \
      _Tp ratio = c / d, scale = c * ratio + d;                                    \
      return __builtin_complex((a * ratio + b) / scale, (b * ratio - a) / scale);  \
    }                                                                              \
    _Tp ratio = d / c, scale = c + d * ratio;                                      \
    return __builtin_complex((a + b * ratio) / scale, (b - a * ratio) / scale);    \
  }

POBI_COMPLEX_ARITHMETIC(float, __mulsc3, __divsc3)
POBI_COMPLEX_ARITHMETIC(double, __muldc3, __divdc3)

#undef POBI_COMPLEX_ARITHMETIC
#endif
