/* make_float4 and its kin. */
#pragma once

#include "vector_types.h"

#define POBI_MAKE_VECTOR(name, parameters, ...)         \
  static POBI_HOST_DEVICE name make_##name parameters { \
    name vector = {__VA_ARGS__};                        \
    return vector;                                      \
  }

#define POBI_MAKE_VECTORS(stem, T)                    \
  POBI_MAKE_VECTOR(stem##1, (T x), x)                 \
  POBI_MAKE_VECTOR(stem##2, (T x, T y), x, y)         \
  POBI_MAKE_VECTOR(stem##3, (T x, T y, T z), x, y, z) \
  POBI_MAKE_VECTOR(stem##4, (T x, T y, T z, T w), x, y, z, w)

#define POBI_MAKE_ALIGNED_VECTORS(stem, T)                        \
  POBI_MAKE_VECTOR(stem##4_16a, (T x, T y, T z, T w), x, y, z, w) \
  POBI_MAKE_VECTOR(stem##4_32a, (T x, T y, T z, T w), x, y, z, w)

POBI_VECTOR_FAMILIES(POBI_MAKE_VECTORS)
POBI_WIDE_VECTOR_FAMILIES(POBI_MAKE_ALIGNED_VECTORS)

#undef POBI_MAKE_VECTOR
#undef POBI_MAKE_VECTORS
#undef POBI_MAKE_ALIGNED_VECTORS
