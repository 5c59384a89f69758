// The classes of cuda_fp8.h, which includes this file. Their conversions are explicit, and saturate.
#pragma once

#include "eight_bit_conversions.h"

namespace __pobi_small {

template <class Encoding>
struct Fp8 {
  __nv_fp8_storage_t __x;

  Fp8() = default;
#ifndef __CUDA_NO_FP8_CONVERSIONS__
#define __POBI_FROM(From) \
  explicit POBI_HOST_DEVICE Fp8(From x) : __x(Encoding::narrow(double(x))) {}
  __POBI_FROM(float)
  __POBI_FROM(double)
  __POBI_EACH_INTEGER(__POBI_FROM)
#undef __POBI_FROM
  explicit POBI_HOST_DEVICE Fp8(__half x) : Fp8(__half2float(x)) {}
  explicit POBI_HOST_DEVICE Fp8(__nv_bfloat16 x) : Fp8(__bfloat162float(x)) {}

#ifndef __CUDA_NO_FP8_CONVERSION_OPERATORS__
  explicit POBI_HOST_DEVICE operator float() const { return Encoding::decode(__x); }
  explicit POBI_HOST_DEVICE operator double() const { return Encoding::decode(__x); }
  explicit POBI_HOST_DEVICE operator bool() const { return Encoding::decode(__x) != 0; }
  explicit POBI_HOST_DEVICE operator __half() const { return __float2half(Encoding::decode(__x)); }
  explicit POBI_HOST_DEVICE operator __nv_bfloat16() const { return __float2bfloat16(Encoding::decode(__x)); }
#define __POBI_TO(Integer) \
  explicit POBI_HOST_DEVICE operator Integer() const { return to_integer<Integer>(Encoding::decode(__x)); }
  __POBI_EACH_INTEGER(__POBI_TO)
  __POBI_EACH_CHARACTER(__POBI_TO)
#undef __POBI_TO
#endif
#endif
};

template <class Encoding, class Vector>
POBI_HOST_DEVICE unsigned pack_two(Vector v) {
  return Encoding::narrow(v.x) | Encoding::narrow(v.y) << 8;
}

template <class Encoding>
struct Fp8x2 {
  __nv_fp8x2_storage_t __x;

  Fp8x2() = default;
#ifndef __CUDA_NO_FP8_CONVERSIONS__
  explicit POBI_HOST_DEVICE Fp8x2(float2 v) : __x(pack_two<Encoding>(v)) {}
  explicit POBI_HOST_DEVICE Fp8x2(double2 v) : __x(pack_two<Encoding>(v)) {}
  explicit POBI_HOST_DEVICE Fp8x2(__half2 v) : Fp8x2(__half22float2(v)) {}
  explicit POBI_HOST_DEVICE Fp8x2(__nv_bfloat162 v) : Fp8x2(__bfloat1622float2(v)) {}

#ifndef __CUDA_NO_FP8_CONVERSION_OPERATORS__
  explicit POBI_HOST_DEVICE operator float2() const {
    return {Encoding::decode(__x & 0xff), Encoding::decode(__x >> 8)};
  }
  explicit POBI_HOST_DEVICE operator __half2() const { return __float22half2_rn(float2(*this)); }
  explicit POBI_HOST_DEVICE operator __nv_bfloat162() const { return __float22bfloat162_rn(float2(*this)); }
#endif
#endif
};

template <class Encoding>
struct Fp8x4 {
  __nv_fp8x4_storage_t __x;

  Fp8x4() = default;
#ifndef __CUDA_NO_FP8_CONVERSIONS__
#define __POBI_FROM(Four)                 \
  explicit POBI_HOST_DEVICE Fp8x4(Four v) \
      : __x(pack_two<Encoding>(v) | pack_two<Encoding>(double2{v.z, v.w}) << 16) {}
  __POBI_FROM(float4)
  __POBI_FROM(double4)
  __POBI_FROM(double4_16a)
  __POBI_FROM(double4_32a)
#undef __POBI_FROM
  explicit POBI_HOST_DEVICE Fp8x4(__half2 low, __half2 high)
      : __x(Fp8x2<Encoding>(low).__x | unsigned(Fp8x2<Encoding>(high).__x) << 16) {}
  explicit POBI_HOST_DEVICE Fp8x4(__nv_bfloat162 low, __nv_bfloat162 high)
      : __x(Fp8x2<Encoding>(low).__x | unsigned(Fp8x2<Encoding>(high).__x) << 16) {}

#ifndef __CUDA_NO_FP8_CONVERSION_OPERATORS__
  explicit POBI_HOST_DEVICE operator float4() const {
    return {Encoding::decode(__x & 0xff), Encoding::decode(__x >> 8 & 0xff),
            Encoding::decode(__x >> 16 & 0xff), Encoding::decode(__x >> 24)};
  }
#endif
#endif
};

}  // namespace __pobi_small

// Classes, not aliases, because programs forward-declare them and their names are mangled.
#define __POBI_CLASS(Name, Base, Encoding)                   \
  struct Name : __pobi_small::Base<__pobi_small::Encoding> { \
    using __pobi_small::Base<__pobi_small::Encoding>::Base;  \
  };
#define __POBI_CLASSES(name, Encoding)             \
  __POBI_CLASS(__nv_fp8_##name, Fp8, Encoding)     \
  __POBI_CLASS(__nv_fp8x2_##name, Fp8x2, Encoding) \
  __POBI_CLASS(__nv_fp8x4_##name, Fp8x4, Encoding)
__POBI_CLASSES(e4m3, E4M3)
__POBI_CLASSES(e5m2, E5M2)
__POBI_CLASSES(e8m0, E8M0)
#undef __POBI_CLASSES
#undef __POBI_CLASS
