// threadIdx, blockIdx, blockDim, gridDim and warpSize.
#pragma once

#include "../../vector_types.h"

// The variables have no storage: each member is a property that reads a special register.
#define POBI_BUILTIN_VARIABLE(variable, special_register)                                                \
  struct __pobi_##variable {                                                                             \
    __declspec(property(get = __read_x)) unsigned int x;                                                 \
    __declspec(property(get = __read_y)) unsigned int y;                                                 \
    __declspec(property(get = __read_z)) unsigned int z;                                                 \
    static POBI_DEVICE unsigned int __read_x() { return __nvvm_read_ptx_sreg_##special_register##_x(); } \
    static POBI_DEVICE unsigned int __read_y() { return __nvvm_read_ptx_sreg_##special_register##_y(); } \
    static POBI_DEVICE unsigned int __read_z() { return __nvvm_read_ptx_sreg_##special_register##_z(); } \
    POBI_DEVICE operator uint3() const { return uint3{x, y, z}; }                                        \
    POBI_DEVICE operator dim3() const { return dim3(x, y, z); }                                          \
  };                                                                                                     \
  static constexpr __device__ __pobi_##variable variable{};

POBI_BUILTIN_VARIABLE(threadIdx, tid)
POBI_BUILTIN_VARIABLE(blockIdx, ctaid)
POBI_BUILTIN_VARIABLE(blockDim, ntid)
POBI_BUILTIN_VARIABLE(gridDim, nctaid)

#undef POBI_BUILTIN_VARIABLE

// pobi's compiler defines it as 32 later. Were it a constant here, clang would make `1u << warpSize`
// undefined.
extern const __device__ int warpSize;
