// Floating-point intrinsics: reinterpretation, conversions and arithmetic with a rounding mode, and fast
// approximations. Nearly all are one PTX instruction.
#pragma once

#include "exponential.h"

#define __POBI_DEVICE_MATH static __device__ inline __attribute__((always_inline))

// The single-precision form of one of clang's builtins.
#if defined(__POBI_FTZ__) || defined(__POBI_FAST_MATH__)
#define __POBI_F32(name) __nvvm_##name##_ftz_f
#else
#define __POBI_F32(name) __nvvm_##name##_f
#endif

#define __POBI_REINTERPRET(To, name, From) \
  __POBI_DEVICE_MATH To name(From x) { return __builtin_bit_cast(To, x); }
__POBI_REINTERPRET(int, __float_as_int, float)
__POBI_REINTERPRET(unsigned, __float_as_uint, float)
__POBI_REINTERPRET(float, __int_as_float, int)
__POBI_REINTERPRET(float, __uint_as_float, unsigned)
__POBI_REINTERPRET(long long, __double_as_longlong, double)
__POBI_REINTERPRET(double, __longlong_as_double, long long)
#undef __POBI_REINTERPRET

__POBI_DEVICE_MATH int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
__POBI_DEVICE_MATH int __double2loint(double x) { return int(__double_as_longlong(x)); }
__POBI_DEVICE_MATH double __hiloint2double(int hi, int lo) {
  return __longlong_as_double((unsigned long long)unsigned(hi) << 32 | unsigned(lo));
}

__POBI_DEVICE_MATH double __int2double_rn(int x) { return x; }
__POBI_DEVICE_MATH double __uint2double_rn(unsigned x) { return x; }

// Inline PTX, because LLVM turns some of its own conversion builtins into casts, which do not saturate.
#define __POBI_CONVERSION(To, name, From, instruction, result_kind, operand_kind) \
  __POBI_DEVICE_MATH To name(From x) {                                            \
    To result;                                                                    \
    asm(instruction " %0, %1;" : "=" result_kind(result) : operand_kind(x));      \
    return result;                                                                \
  }

#define __POBI_INTEGER_CONVERSIONS(Integer, name, type, kind, mode, ptx)                                \
  __POBI_CONVERSION(Integer, __float2##name##_##mode, float, "cvt." #ptx "i." type ".f32", kind, "f")   \
  __POBI_CONVERSION(Integer, __double2##name##_##mode, double, "cvt." #ptx "i." type ".f64", kind, "d") \
  __POBI_CONVERSION(float, __##name##2float_##mode, Integer, "cvt." #ptx ".f32." type, "f", kind)

// Everything that has a rounding mode. CUDA and PTX name the directed modes differently.
#define __POBI_ROUNDED(mode, ptx)                                                                       \
  __POBI_INTEGER_CONVERSIONS(int, int, "s32", "r", mode, ptx)                                           \
  __POBI_INTEGER_CONVERSIONS(unsigned, uint, "u32", "r", mode, ptx)                                     \
  __POBI_INTEGER_CONVERSIONS(long long, ll, "s64", "l", mode, ptx)                                      \
  __POBI_INTEGER_CONVERSIONS(unsigned long long, ull, "u64", "l", mode, ptx)                            \
  __POBI_DEVICE_MATH double __ll2double_##mode(long long x) { return __nvvm_ll2d_##ptx(x); }            \
  __POBI_DEVICE_MATH double __ull2double_##mode(unsigned long long x) { return __nvvm_ull2d_##ptx(x); } \
  __POBI_DEVICE_MATH float __double2float_##mode(double x) { return __nvvm_d2f_##ptx(x); }              \
  __POBI_DEVICE_MATH float __fadd_##mode(float x, float y) { return __POBI_F32(add_##ptx)(x, y); }      \
  __POBI_DEVICE_MATH float __fsub_##mode(float x, float y) { return __POBI_F32(add_##ptx)(x, -y); }     \
  __POBI_DEVICE_MATH float __fmul_##mode(float x, float y) { return __POBI_F32(mul_##ptx)(x, y); }      \
  __POBI_DEVICE_MATH float __fdiv_##mode(float x, float y) { return __POBI_F32(div_##ptx)(x, y); }      \
  __POBI_DEVICE_MATH float __frcp_##mode(float x) { return __POBI_F32(rcp_##ptx)(x); }                  \
  __POBI_DEVICE_MATH float __fsqrt_##mode(float x) { return __POBI_F32(sqrt_##ptx)(x); }                \
  __POBI_DEVICE_MATH float __fmaf_##mode(float x, float y, float z) {                                   \
    return __POBI_F32(fma_##ptx)(x, y, z);                                                              \
  }                                                                                                     \
  __POBI_DEVICE_MATH float __fmaf_ieee_##mode(float x, float y, float z) {                              \
    float result;                                                                                       \
    asm("fma." #ptx ".f32 %0, %1, %2, %3;" : "=f"(result) : "f"(x), "f"(y), "f"(z));                    \
    return result;                                                                                      \
  }                                                                                                     \
  __POBI_DEVICE_MATH double __dadd_##mode(double x, double y) { return __nvvm_add_##ptx##_d(x, y); }    \
  __POBI_DEVICE_MATH double __dsub_##mode(double x, double y) { return __nvvm_add_##ptx##_d(x, -y); }   \
  __POBI_DEVICE_MATH double __dmul_##mode(double x, double y) { return __nvvm_mul_##ptx##_d(x, y); }    \
  __POBI_DEVICE_MATH double __ddiv_##mode(double x, double y) { return __nvvm_div_##ptx##_d(x, y); }    \
  __POBI_DEVICE_MATH double __drcp_##mode(double x) { return __nvvm_rcp_##ptx##_d(x); }                 \
  __POBI_DEVICE_MATH double __dsqrt_##mode(double x) { return __nvvm_sqrt_##ptx##_d(x); }               \
  __POBI_DEVICE_MATH double __fma_##mode(double x, double y, double z) {                                \
    return __nvvm_fma_##ptx##_d(x, y, z);                                                               \
  }

__POBI_ROUNDED(rn, rn)
__POBI_ROUNDED(rz, rz)
__POBI_ROUNDED(ru, rp)
__POBI_ROUNDED(rd, rm)
#undef __POBI_ROUNDED
#undef __POBI_INTEGER_CONVERSIONS
#undef __POBI_CONVERSION

__POBI_DEVICE_MATH float __frsqrt_rn(float x) { return float(1 / __builtin_sqrt(double(x))); }
__POBI_DEVICE_MATH float __saturatef(float x) { return __POBI_F32(saturate)(x); }

__POBI_DEVICE_MATH float __fdividef(float x, float y) { return __POBI_F32(div_approx)(x, y); }
__POBI_DEVICE_MATH float __sinf(float x) { return __POBI_F32(sin_approx)(x); }
__POBI_DEVICE_MATH float __cosf(float x) { return __POBI_F32(cos_approx)(x); }
__POBI_DEVICE_MATH float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
__POBI_DEVICE_MATH void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x);
  *cosine = __cosf(x);
}

__POBI_DEVICE_MATH float __exp2f(float x) { return __POBI_F32(ex2_approx)(x); }
__POBI_DEVICE_MATH float __expf(float x) { return __exp2f(x * __pobi_math::log2_e<float>().hi); }
__POBI_DEVICE_MATH float __exp10f(float x) { return __exp2f(x * __pobi_math::log2_10<float>().hi); }
__POBI_DEVICE_MATH float __log2f(float x) { return __POBI_F32(lg2_approx)(x); }
__POBI_DEVICE_MATH float __logf(float x) { return __log2f(x) * __pobi_math::ln_2<float>().hi; }
__POBI_DEVICE_MATH float __log10f(float x) { return __log2f(x) * __pobi_math::log10_2<float>().hi; }
__POBI_DEVICE_MATH float __powf(float x, float y) { return __exp2f(y * __log2f(x)); }

__POBI_DEVICE_MATH float __tanhf(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return __pobi_math::tanh(x);
#endif
}
