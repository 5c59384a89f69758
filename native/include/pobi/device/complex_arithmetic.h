// The routines that clang calls to multiply and divide _Complex numbers, which std::complex is made of.
#pragma once

#include "../attributes.h"

#ifdef __CUDA_ARCH__

// These are the textbook product and Smith's quotient. Unlike the host's, they do not turn NaN back into
// infinity.
#define POBI_COMPLEX_ARITHMETIC(T, multiply, divide)                              \
  extern "C" inline __device__ _Complex T multiply(T a, T b, T c, T d) {          \
    return __builtin_complex(a * c - b * d, a * d + b * c);                       \
  }                                                                               \
  extern "C" inline __device__ _Complex T divide(T a, T b, T c, T d) {            \
    if (c == 0 && d == 0) return __builtin_complex(a / c, b / c);                 \
    if (__builtin_elementwise_abs(c) < __builtin_elementwise_abs(d)) {            \
      T ratio = c / d, scale = c * ratio + d;                                     \
      return __builtin_complex((a * ratio + b) / scale, (b * ratio - a) / scale); \
    }                                                                             \
    T ratio = d / c, scale = c + d * ratio;                                       \
    return __builtin_complex((a + b * ratio) / scale, (b - a * ratio) / scale);   \
  }

POBI_COMPLEX_ARITHMETIC(float, __mulsc3, __divsc3)
POBI_COMPLEX_ARITHMETIC(double, __muldc3, __divdc3)

#undef POBI_COMPLEX_ARITHMETIC
#endif
