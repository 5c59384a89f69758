// The __nv_cvt functions of cuda_fp8.h, which includes this file.
#pragma once

#ifndef __CUDACC_RTC__
#include "../../device_types.h"
#elif !defined(__DRIVER_TYPES_H__)
// NVRTC goes without the runtime's types.
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
#endif

namespace __pobi_small {

template <class Encoding>
struct EightBits : Encoding {
  static POBI_HOST_DEVICE unsigned char narrow(double x, __nv_saturation_t saturation = __NV_SATFINITE) {
    unsigned bits = Encoding::from_double(x);
    bool overflowed = x == x && (bits & 0x7f) > Encoding::finite;
    return bits - (overflowed && saturation == __NV_SATFINITE);
  }
};

using E4M3 = EightBits<Format<4, 3, 0x7e>>;  // it has no infinity: the pattern after the largest is NaN
using E5M2 = EightBits<Format<5, 2, 0x7b>>;

// 2^(bits - 127), with no sign and no zero. 255 is NaN.
struct E8M0 {
  static POBI_HOST_DEVICE unsigned char narrow(double x, __nv_saturation_t saturation = __NV_SATFINITE,
                                               cudaRoundMode mode = cudaRoundPosInf) {
    unsigned long long magnitude = bit_cast<unsigned long long>(x) & ~(1ull << 63);
    if (mode == cudaRoundPosInf) magnitude += (1ull << 52) - 1;
    int bits = int(magnitude >> 52) - 1023 + 127;
    int limit = saturation == __NV_SATFINITE ? 254 : 255;
    return x != x ? 255 : bits < 0 ? 0 : bits > limit ? limit : bits;
  }

  static POBI_HOST_DEVICE float decode(unsigned bits) {
    return bit_cast<float>(bits == 255 ? 0x7fffffffu : bits == 0 ? 1u << 22 : bits << 23);
  }
};

POBI_HOST_DEVICE double widen(double x) { return x; }
POBI_HOST_DEVICE double widen(__half_raw x) { return Half::to_float(x.x); }
POBI_HOST_DEVICE double widen(__nv_bfloat16_raw x) { return Bfloat16::to_float(x.x); }

}  // namespace __pobi_small

#define __POBI_TO_FP8(One, Two, one, two)                                                               \
  POBI_HOST_DEVICE __nv_fp8_storage_t __nv_cvt_##one##_to_fp8(One x, __nv_saturation_t saturation,      \
                                                              __nv_fp8_interpretation_t kind) {         \
    using namespace __pobi_small;                                                                       \
    return kind == __NV_E4M3 ? E4M3::narrow(widen(x), saturation) : E5M2::narrow(widen(x), saturation); \
  }                                                                                                     \
  POBI_HOST_DEVICE __nv_fp8x2_storage_t __nv_cvt_##two##_to_fp8x2(Two x, __nv_saturation_t saturation,  \
                                                                  __nv_fp8_interpretation_t kind) {     \
    return __nv_cvt_##one##_to_fp8(One{x.x}, saturation, kind) |                                        \
           __nv_cvt_##one##_to_fp8(One{x.y}, saturation, kind) << 8;                                    \
  }
__POBI_TO_FP8(double, double2, double, double2)
__POBI_TO_FP8(float, float2, float, float2)
__POBI_TO_FP8(__half_raw, __half2_raw, halfraw, halfraw2)
__POBI_TO_FP8(__nv_bfloat16_raw, __nv_bfloat162_raw, bfloat16raw, bfloat16raw2)
#undef __POBI_TO_FP8

#define __POBI_TO_E8M0(One, Two, one, two)                                                              \
  POBI_HOST_DEVICE __nv_fp8_storage_t __nv_cvt_##one##_to_e8m0(One x, __nv_saturation_t saturation,     \
                                                               cudaRoundMode mode) {                    \
    return __pobi_small::E8M0::narrow(__pobi_small::widen(x), saturation, mode);                        \
  }                                                                                                     \
  POBI_HOST_DEVICE __nv_fp8x2_storage_t __nv_cvt_##two##_to_e8m0x2(Two x, __nv_saturation_t saturation, \
                                                                   cudaRoundMode mode) {                \
    return __nv_cvt_##one##_to_e8m0(One{x.x}, saturation, mode) |                                       \
           __nv_cvt_##one##_to_e8m0(One{x.y}, saturation, mode) << 8;                                   \
  }
__POBI_TO_E8M0(double, double2, double, double2)
__POBI_TO_E8M0(float, float2, float, float2)
__POBI_TO_E8M0(__nv_bfloat16_raw, __nv_bfloat162_raw, bfloat16raw, bfloat162raw)
#undef __POBI_TO_E8M0

POBI_HOST_DEVICE __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t kind) {
  using namespace __pobi_small;
  return {Half::from_float(kind == __NV_E4M3 ? E4M3::decode(x) : E5M2::decode(x))};
}

POBI_HOST_DEVICE __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t x,
                                                        __nv_fp8_interpretation_t kind) {
  return {__nv_cvt_fp8_to_halfraw(x & 0xff, kind).x, __nv_cvt_fp8_to_halfraw(x >> 8, kind).x};
}

POBI_HOST_DEVICE __nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(__nv_fp8_storage_t x) {
  return {__pobi_small::Bfloat16::from_float(__pobi_small::E8M0::decode(x))};
}

POBI_HOST_DEVICE __nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(__nv_fp8x2_storage_t x) {
  return {__nv_cvt_e8m0_to_bf16raw(x & 0xff).x, __nv_cvt_e8m0_to_bf16raw(x >> 8).x};
}
