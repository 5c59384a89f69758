/* The built-in vector types (float4, uint2 and so on) and dim3. */
#pragma once
#define __VECTOR_TYPES_H__

#include "pobi/attributes.h"

/* Calls `FAMILY(stem, element)` for each element type that has vectors. */
#define POBI_VECTOR_FAMILIES(FAMILY) \
  FAMILY(char, signed char)          \
  FAMILY(uchar, unsigned char)       \
  FAMILY(short, short)               \
  FAMILY(ushort, unsigned short)     \
  FAMILY(int, int)                   \
  FAMILY(uint, unsigned int)         \
  FAMILY(float, float)               \
  POBI_WIDE_VECTOR_FAMILIES(FAMILY)

/* The families of 8-byte elements, whose four-element vectors come in two alignments. */
#define POBI_WIDE_VECTOR_FAMILIES(FAMILY) \
  FAMILY(long, long)                      \
  FAMILY(ulong, unsigned long)            \
  FAMILY(longlong, long long)             \
  FAMILY(ulonglong, unsigned long long)   \
  FAMILY(double, double)

#define POBI_VECTOR(name, alignment, ...)    \
  typedef struct __align__(alignment) name { \
    __VA_ARGS__;                             \
  } name;

/* Two and four elements are aligned to their whole size, up to 16 bytes; one and three like an element. */
#define POBI_VECTORS(stem, element)                       \
  POBI_VECTOR(stem##1, sizeof(element), element x)        \
  POBI_VECTOR(stem##2, 2 * sizeof(element), element x, y) \
  POBI_VECTOR(stem##3, sizeof(element), element x, y, z)  \
  POBI_VECTOR(stem##4, sizeof(element) < 4 ? 4 * sizeof(element) : 16, element x, y, z, w)

#define POBI_ALIGNED_VECTORS(stem, element)        \
  POBI_VECTOR(stem##4_16a, 16, element x, y, z, w) \
  POBI_VECTOR(stem##4_32a, 32, element x, y, z, w)

POBI_VECTOR_FAMILIES(POBI_VECTORS)
POBI_WIDE_VECTOR_FAMILIES(POBI_ALIGNED_VECTORS)

#undef POBI_VECTOR
#undef POBI_VECTORS
#undef POBI_ALIGNED_VECTORS

typedef struct dim3 {
  unsigned int x, y, z;
#ifdef __cplusplus
  __host__ __device__ constexpr dim3(unsigned int nx = 1, unsigned int ny = 1, unsigned int nz = 1)
      : x(nx), y(ny), z(nz) {}
  __host__ __device__ constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  __host__ __device__ constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
