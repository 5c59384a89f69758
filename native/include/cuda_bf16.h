// The top half of a float: __nv_bfloat16 and __nv_bfloat162.
#pragma once
#define __CUDA_BF16_H__

#ifdef __cplusplus
#define __CUDA_BF16_TYPES_EXIST__

#include "cuda_fp16.h"
#include "pobi/small_floats/formats.h"
#include "vector_functions.h"

#define __POBI_ONE __nv_bfloat16
#define __POBI_TWO __nv_bfloat162
#define __POBI_OTHER __half
#define __POBI_WORD bfloat16
#define __POBI_FORMAT __pobi_small::Bfloat16
#define __POBI_PTX "bf16"
#define __POBI_ATOMIC_ARCH 900
#ifdef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define __POBI_NO_CONVERSIONS
#endif
#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define __POBI_NO_OPERATORS
#endif
#ifdef __CUDA_NO_BFLOAT162_OPERATORS__
#define __POBI_NO_PAIR_OPERATORS
#endif
#include "pobi/small_floats/sixteen_bits.inc"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#ifndef __CUDA_NO_HALF_CONVERSIONS__
POBI_HOST_DEVICE __half::__half(__nv_bfloat16 other) : __half(__float2half(__bfloat162float(other))) {}
#endif
#ifndef __CUDA_NO_BFLOAT16_CONVERSIONS__
POBI_HOST_DEVICE __nv_bfloat16::__nv_bfloat16(__half other) : __nv_bfloat16(__half2float(other)) {}
#endif

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#endif
