// IEEE half precision: __half and __half2.
#pragma once
#define __CUDA_FP16_H__

#ifdef __cplusplus
#define __CUDA_FP16_TYPES_EXIST__

#include "pobi/small_floats/formats.h"
#include "vector_functions.h"

#define __POBI_ONE __half
#define __POBI_TWO __half2
#define __POBI_OTHER __nv_bfloat16
#define __POBI_WORD half
#define __POBI_FORMAT __pobi_small::Half
#define __POBI_PTX "f16"
#define __POBI_ATOMIC_ARCH 700
#ifdef __CUDA_NO_HALF_CONVERSIONS__
#define __POBI_NO_CONVERSIONS
#endif
#ifdef __CUDA_NO_HALF_OPERATORS__
#define __POBI_NO_OPERATORS
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define __POBI_NO_PAIR_OPERATORS
#endif
#include "pobi/small_floats/sixteen_bits.inc"

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#endif
