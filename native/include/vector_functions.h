/* make_float4 and its kin. */
#pragma once

#include "vector_types.h"

#define POBI_MAKE_VECTOR(name, parameters, ...)         \
  static POBI_HOST_DEVICE name make_##name parameters { \
    name vector = {__VA_ARGS__};                        \
    return vector;                                      \
  }

#define POBI_MAKE_VECTORS(stem, _Tp)                        \
  POBI_MAKE_VECTOR(stem##1, (_Tp x), x)                     \
  POBI_MAKE_VECTOR(stem##2, (_Tp x, _Tp y), x, y)           \
  POBI_MAKE_VECTOR(stem##3, (_Tp x, _Tp y, _Tp z), x, y, z) \
  POBI_MAKE_VECTOR(stem##4, (_Tp x, _Tp y, _Tp z, _Tp w), x, y, z, w)

#define POBI_MAKE_ALIGNED_VECTORS(stem, _Tp)                              \
  POBI_MAKE_VECTOR(stem##4_16a, (_Tp x, _Tp y, _Tp z, _Tp w), x, y, z, w) \
  POBI_MAKE_VECTOR(stem##4_32a, (_Tp x, _Tp y, _Tp z, _Tp w), x, y, z, w)

POBI_VECTOR_FAMILIES(POBI_MAKE_VECTORS)
POBI_WIDE_VECTOR_FAMILIES(POBI_MAKE_ALIGNED_VECTORS)

#undef POBI_MAKE_VECTOR
#undef POBI_MAKE_VECTORS
#undef POBI_MAKE_ALIGNED_VECTORS
