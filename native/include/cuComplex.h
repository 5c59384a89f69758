/* Complex numbers as float2 and double2, for C and C++. */
#pragma once

#include "vector_types.h"

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

typedef float2 cuFloatComplex;
typedef float2 cuComplex;
typedef double2 cuDoubleComplex;

#define __POBI_COMPLEX_FUNCTIONS(Complex, Real, f)                                                   \
  static POBI_HOST_DEVICE Complex make_##Complex(Real real, Real imaginary) {                        \
    Complex z = {real, imaginary};                                                                   \
    return z;                                                                                        \
  }                                                                                                  \
  static POBI_HOST_DEVICE Real cuCreal##f(Complex z) { return z.x; }                                 \
  static POBI_HOST_DEVICE Real cuCimag##f(Complex z) { return z.y; }                                 \
  static POBI_HOST_DEVICE Real cuCabs##f(Complex z) { return hypot##f(z.x, z.y); }                   \
  static POBI_HOST_DEVICE Complex cuConj##f(Complex z) { return make_##Complex(z.x, -z.y); }         \
  static POBI_HOST_DEVICE Complex cuCadd##f(Complex a, Complex b) {                                  \
    return make_##Complex(a.x + b.x, a.y + b.y);                                                     \
  }                                                                                                  \
  static POBI_HOST_DEVICE Complex cuCsub##f(Complex a, Complex b) {                                  \
    return make_##Complex(a.x - b.x, a.y - b.y);                                                     \
  }                                                                                                  \
  static POBI_HOST_DEVICE Complex cuCmul##f(Complex a, Complex b) {                                  \
    return make_##Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                             \
  }                                                                                                  \
  static POBI_HOST_DEVICE Complex cuCfma##f(Complex a, Complex b, Complex c) {                       \
    return make_##Complex(c.x + a.x * b.x - a.y * b.y, c.y + a.x * b.y + a.y * b.x);                 \
  }                                                                                                  \
  /* Multiplies both by a short multiple of the divisor's conjugate, so that no square overflows. */ \
  static POBI_HOST_DEVICE Complex cuCdiv##f(Complex a, Complex b) {                                  \
    Real size = fabs##f(b.x) > fabs##f(b.y) ? b.x : b.y;                                             \
    Complex turn = make_##Complex(b.x / size / 2, -b.y / size / 2);                                  \
    Complex above = cuCmul##f(a, turn);                                                              \
    Real below = cuCmul##f(b, turn).x;                                                               \
    return make_##Complex(above.x / below, above.y / below);                                         \
  }
__POBI_COMPLEX_FUNCTIONS(cuFloatComplex, float, f)
__POBI_COMPLEX_FUNCTIONS(cuDoubleComplex, double, )
#undef __POBI_COMPLEX_FUNCTIONS

static POBI_HOST_DEVICE cuComplex make_cuComplex(float real, float imaginary) {
  return make_cuFloatComplex(real, imaginary);
}

static POBI_HOST_DEVICE cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) {
  return make_cuDoubleComplex(z.x, z.y);
}

static POBI_HOST_DEVICE cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) {
  return make_cuFloatComplex((float)z.x, (float)z.y);
}
