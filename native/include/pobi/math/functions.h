// The math functions under their public names.
//
// These are device functions, which clang lets overload the C library's host functions of the same signature.
// The ones in std must be declared before <cmath> is read: clang would otherwise take its constexpr functions
// for device code too, and they call builtins that the GPU back end cannot compile.
#pragma once

#include "bessel.h"
#include "error_function.h"
#include "exact.h"
#include "gamma.h"
#include "intrinsics.h"
#include "power.h"

namespace __pobi_math {

// What the public functions call. The overloads here take precedence over the library's.
namespace chosen {
using namespace __pobi_math;

#define __POBI_TO_INTEGER(Integer, name, to_whole)                                \
  __POBI_DEVICE_MATH Integer name(float x) { return __float2ll_rn(to_whole(x)); } \
  __POBI_DEVICE_MATH Integer name(double x) { return __double2ll_rn(to_whole(x)); }
__POBI_TO_INTEGER(long, lrint, )
__POBI_TO_INTEGER(long long, llrint, )
__POBI_TO_INTEGER(long, lround, __pobi_math::round)
__POBI_TO_INTEGER(long long, llround, __pobi_math::round)
#undef __POBI_TO_INTEGER

#define __POBI_SUBSTITUTE(name, replacement) \
  using __pobi_math::name;                   \
  __POBI_DEVICE_MATH float name(float x) { return replacement(x); }
// These instructions are within the bounds of the precise functions.
__POBI_SUBSTITUTE(rsqrt, __POBI_F32(rsqrt_approx))
__POBI_SUBSTITUTE(exp2, __exp2f)

#ifdef __POBI_FAST_MATH__
__POBI_SUBSTITUTE(sin, __sinf)
__POBI_SUBSTITUTE(cos, __cosf)
__POBI_SUBSTITUTE(tan, __tanf)
__POBI_SUBSTITUTE(tanh, __tanhf)
__POBI_SUBSTITUTE(exp, __expf)

__POBI_SUBSTITUTE(exp10, __exp10f)
__POBI_SUBSTITUTE(log, __logf)
__POBI_SUBSTITUTE(log2, __log2f)
__POBI_SUBSTITUTE(log10, __log10f)
using __pobi_math::pow;
using __pobi_math::sincos;
__POBI_DEVICE_MATH float pow(float x, float y) {
  return __builtin_constant_p(y) && y == 2 ? x * x : __powf(x, y);
}
__POBI_DEVICE_MATH void sincos(float x, float* sine, float* cosine) { __sincosf(x, sine, cosine); }
__POBI_DEVICE_MATH float divide(float x, float y) { return __fdividef(x, y); }
#else
__POBI_DEVICE_MATH float divide(float x, float y) { return x / y; }
#endif
#undef __POBI_SUBSTITUTE
}  // namespace chosen

template <bool condition, class Result>
struct Provided {};

template <class Result>
struct Provided<true, Result> {
  using type = Result;
};

// C++ computes in double when the arguments are integers or of mixed types.
template <class Result, class _Ap, class _Bp = _Ap, class _Cp = _Ap>
using IfArithmetic =
    typename Provided<__is_arithmetic(_Ap) && __is_arithmetic(_Bp) && __is_arithmetic(_Cp), Result>::type;

}  // namespace __pobi_math

// A function's three forms: NAMEf, and NAME for float and for double. `parameters` gives its parameter list
// for one of those types.
#define __POBI_FORMS(FloatResult, DoubleResult, name, parameters, arguments)                               \
  __POBI_DEVICE_MATH FloatResult name##f parameters(float) { return __pobi_math::chosen::name arguments; } \
  __POBI_DEVICE_MATH FloatResult name parameters(float) { return __pobi_math::chosen::name arguments; }    \
  __POBI_DEVICE_MATH DoubleResult name parameters(double) { return __pobi_math::chosen::name arguments; }

#define __POBI_X(_Fp) (_Fp x)
#define __POBI_XY(_Fp) (_Fp x, _Fp y)
#define __POBI_XYZ(_Fp) (_Fp x, _Fp y, _Fp z)
#define __POBI_XYZW(_Fp) (_Fp x, _Fp y, _Fp z, _Fp w)
#define __POBI_X_INT(_Fp) (_Fp x, int n)
#define __POBI_X_LONG(_Fp) (_Fp x, long n)
#define __POBI_INT_X(_Fp) (int n, _Fp x)
#define __POBI_X_EXPONENT(_Fp) (_Fp x, int* n)
#define __POBI_X_WHOLE(_Fp) (_Fp x, _Fp * whole)
#define __POBI_XY_QUOTIENT(_Fp) (_Fp x, _Fp y, int* n)
#define __POBI_X_BOTH(_Fp) (_Fp x, _Fp * sine, _Fp * cosine)
#define __POBI_COORDINATES(_Fp) (int n, const _Fp* coordinates)

#define __POBI_IN_STD(name) \
  namespace std {           \
  using ::name;             \
  using ::name##f;          \
  }

#define __POBI_UNARY_AS(FloatResult, DoubleResult, name)                        \
  __POBI_FORMS(FloatResult, DoubleResult, name, __POBI_X, (x))                  \
  template <class _Ap>                                                          \
  __POBI_DEVICE_MATH __pobi_math::IfArithmetic<DoubleResult, _Ap> name(_Ap x) { \
    return __pobi_math::chosen::name(double(x));                                \
  }
#define __POBI_UNARY(name) __POBI_UNARY_AS(float, double, name)
#define __POBI_STD_UNARY(name) __POBI_UNARY(name) __POBI_IN_STD(name)
#define __POBI_STD_TO_INTEGER(Integer, name) __POBI_UNARY_AS(Integer, Integer, name) __POBI_IN_STD(name)

#define __POBI_BINARY(name)                                                           \
  __POBI_FORMS(float, double, name, __POBI_XY, (x, y))                                \
  template <class _Ap, class _Bp>                                                     \
  __POBI_DEVICE_MATH __pobi_math::IfArithmetic<double, _Ap, _Bp> name(_Ap x, _Bp y) { \
    return __pobi_math::chosen::name(double(x), double(y));                           \
  }
#define __POBI_STD_BINARY(name) __POBI_BINARY(name) __POBI_IN_STD(name)

// For functions whose second parameter is not a real number.
#define __POBI_STD_SCALING(name, parameters, Second)                                \
  __POBI_FORMS(float, double, name, parameters, (x, n))                             \
  template <class _Ap>                                                              \
  __POBI_DEVICE_MATH __pobi_math::IfArithmetic<double, _Ap> name(_Ap x, Second n) { \
    return __pobi_math::name(double(x), n);                                         \
  }                                                                                 \
  __POBI_IN_STD(name)

// clang-format off
__POBI_STD_UNARY(acos) __POBI_STD_UNARY(asin) __POBI_STD_UNARY(atan)
__POBI_STD_UNARY(cos) __POBI_STD_UNARY(sin) __POBI_STD_UNARY(tan)
__POBI_STD_UNARY(acosh) __POBI_STD_UNARY(asinh) __POBI_STD_UNARY(atanh)
__POBI_STD_UNARY(cosh) __POBI_STD_UNARY(sinh) __POBI_STD_UNARY(tanh)
__POBI_STD_UNARY(exp) __POBI_STD_UNARY(exp2) __POBI_STD_UNARY(expm1)
__POBI_STD_UNARY(log) __POBI_STD_UNARY(log2) __POBI_STD_UNARY(log10) __POBI_STD_UNARY(log1p)
__POBI_STD_UNARY(sqrt) __POBI_STD_UNARY(cbrt) __POBI_STD_UNARY(fabs) __POBI_STD_UNARY(logb)
__POBI_STD_UNARY(erf) __POBI_STD_UNARY(erfc) __POBI_STD_UNARY(lgamma) __POBI_STD_UNARY(tgamma)
__POBI_STD_UNARY(ceil) __POBI_STD_UNARY(floor) __POBI_STD_UNARY(trunc)
__POBI_STD_UNARY(round) __POBI_STD_UNARY(rint) __POBI_STD_UNARY(nearbyint)

__POBI_STD_TO_INTEGER(int, ilogb)
__POBI_STD_TO_INTEGER(long, lrint) __POBI_STD_TO_INTEGER(long long, llrint)
__POBI_STD_TO_INTEGER(long, lround) __POBI_STD_TO_INTEGER(long long, llround)

__POBI_STD_BINARY(atan2) __POBI_STD_BINARY(pow) __POBI_STD_BINARY(hypot)
__POBI_STD_BINARY(fmin) __POBI_STD_BINARY(fmax) __POBI_STD_BINARY(fdim)
__POBI_STD_BINARY(fmod) __POBI_STD_BINARY(remainder)
__POBI_STD_BINARY(copysign) __POBI_STD_BINARY(nextafter)

__POBI_STD_SCALING(ldexp, __POBI_X_INT, int)
__POBI_STD_SCALING(scalbn, __POBI_X_INT, int)
__POBI_STD_SCALING(scalbln, __POBI_X_LONG, long)
__POBI_STD_SCALING(frexp, __POBI_X_EXPONENT, int*)

__POBI_UNARY(exp10) __POBI_UNARY(rsqrt) __POBI_UNARY(rcbrt) __POBI_UNARY(sinpi) __POBI_UNARY(cospi)
__POBI_UNARY(erfcx) __POBI_UNARY(erfinv) __POBI_UNARY(erfcinv) __POBI_UNARY(normcdf) __POBI_UNARY(normcdfinv)
__POBI_UNARY(j0) __POBI_UNARY(j1) __POBI_UNARY(y0) __POBI_UNARY(y1)
__POBI_UNARY(cyl_bessel_i0) __POBI_UNARY(cyl_bessel_i1)
__POBI_BINARY(rhypot)

__POBI_FORMS(float, double, fma, __POBI_XYZ, (x, y, z))
__POBI_FORMS(float, double, modf, __POBI_X_WHOLE, (x, whole))
__POBI_FORMS(float, double, remquo, __POBI_XY_QUOTIENT, (x, y, n))
__POBI_FORMS(void, void, sincos, __POBI_X_BOTH, (x, sine, cosine))
__POBI_FORMS(void, void, sincospi, __POBI_X_BOTH, (x, sine, cosine))
__POBI_FORMS(float, double, jn, __POBI_INT_X, (n, x))
__POBI_FORMS(float, double, yn, __POBI_INT_X, (n, x))
__POBI_FORMS(float, double, norm3d, __POBI_XYZ, (x, y, z))
__POBI_FORMS(float, double, rnorm3d, __POBI_XYZ, (x, y, z))
__POBI_FORMS(float, double, norm4d, __POBI_XYZW, (x, y, z, w))
__POBI_FORMS(float, double, rnorm4d, __POBI_XYZW, (x, y, z, w))
__POBI_FORMS(float, double, norm, __POBI_COORDINATES, (n, coordinates))
__POBI_FORMS(float, double, rnorm, __POBI_COORDINATES, (n, coordinates))

template <class _Ap, class _Bp, class _Cp>
__POBI_DEVICE_MATH __pobi_math::IfArithmetic<double, _Ap, _Bp, _Cp> fma(_Ap x, _Bp y, _Cp z) {
  return __builtin_fma(x, y, z);
}
// clang-format on

template <class _Ap, class _Bp>
__POBI_DEVICE_MATH __pobi_math::IfArithmetic<double, _Ap, _Bp> remquo(_Ap x, _Bp y, int* quotient) {
  return __pobi_math::remquo(double(x), double(y), quotient);
}

__POBI_DEVICE_MATH float fdividef(float x, float y) { return __pobi_math::chosen::divide(x, y); }
__POBI_DEVICE_MATH double fdivide(double x, double y) { return x / y; }
__POBI_DEVICE_MATH float nanf(const char*) { return __pobi_math::quiet_nan<float>(); }
__POBI_DEVICE_MATH double nan(const char*) { return __pobi_math::quiet_nan<double>(); }

__POBI_IN_STD(fma)
__POBI_IN_STD(modf)
__POBI_IN_STD(remquo)
__POBI_IN_STD(nan)

namespace std {
__POBI_DEVICE_MATH float hypot(float x, float y, float z) { return __pobi_math::norm3d(x, y, z); }
__POBI_DEVICE_MATH double hypot(double x, double y, double z) { return __pobi_math::norm3d(x, y, z); }
}  // namespace std
