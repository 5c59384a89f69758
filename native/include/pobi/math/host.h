// The host's math library, which nvcc includes in every file, and host versions of CUDA's additions to it.
#pragma once

#include "functions.h"

// The device functions come first: functions.h says why.
#include <math.h>
#include <stdlib.h>

#define __POBI_HOST_MATH static __host__ inline
#define __POBI_HOST_OVERLOAD(name) \
  __POBI_HOST_MATH float name(float x) { return __pobi_math::name(x); }
#define __POBI_HOST_C_FORMS(name)                                          \
  __POBI_HOST_MATH float name##f(float x) { return __pobi_math::name(x); } \
  __POBI_HOST_MATH double name(double x) { return __pobi_math::name(x); }
#define __POBI_HOST_FORMS(name) __POBI_HOST_OVERLOAD(name) __POBI_HOST_C_FORMS(name)

__POBI_HOST_FORMS(rcbrt)
__POBI_HOST_FORMS(erfcx)
__POBI_HOST_FORMS(erfinv)
__POBI_HOST_FORMS(erfcinv)
__POBI_HOST_FORMS(normcdf)
__POBI_HOST_FORMS(normcdfinv)
__POBI_HOST_OVERLOAD(exp10)
__POBI_HOST_OVERLOAD(rsqrt)
__POBI_HOST_OVERLOAD(sinpi)
__POBI_HOST_OVERLOAD(cospi)

// C23 took these over, and newer versions of glibc have them.
#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 41
__POBI_HOST_C_FORMS(sinpi)
__POBI_HOST_C_FORMS(cospi)
#endif
#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 42
__POBI_HOST_C_FORMS(rsqrt)
#endif

__POBI_HOST_MATH void sincos(float x, float* sine, float* cosine) { __pobi_math::sincos(x, sine, cosine); }
__POBI_HOST_MATH void sincospif(float x, float* sine, float* cosine) {
  __pobi_math::sincospi(x, sine, cosine);
}
__POBI_HOST_MATH void sincospi(float x, float* sine, float* cosine) {
  __pobi_math::sincospi(x, sine, cosine);
}
__POBI_HOST_MATH void sincospi(double x, double* sine, double* cosine) {
  __pobi_math::sincospi(x, sine, cosine);
}

#undef __POBI_HOST_FORMS
#undef __POBI_HOST_C_FORMS
#undef __POBI_HOST_OVERLOAD
#undef __POBI_HOST_MATH
