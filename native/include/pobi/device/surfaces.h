// Reads and writes of surface objects: surf2Dread, surf2Dwrite and their kin. The x coordinate counts bytes.
#pragma once

#include "bits.h"

// Surfaces are unformatted, so only a value's size matters. In each instruction %0 to %3 are its words, %4 is
// the surface, %5 to %7 are x, y and z, and %8 is the layer.
#define POBI_SURFACE_INSTRUCTION(opcode, operands)   \
  if (mode == cudaBoundaryModeZero)                  \
    POBI_SURFACE_ASM(opcode ".zero " operands ";");  \
  else if (mode == cudaBoundaryModeClamp)            \
    POBI_SURFACE_ASM(opcode ".clamp " operands ";"); \
  else                                               \
    POBI_SURFACE_ASM(opcode ".trap " operands ";")

#define POBI_SURFACE_ASM(instruction)                                     \
  asm volatile(instruction                                                \
               : "+r"(data.x), "+r"(data.y), "+r"(data.z), "+r"(data.w)   \
               : "l"(surface), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w) \
               : "memory")

#define POBI_SURFACE_SIZE(bytes, shape, address, words)                                            \
  static POBI_DEVICE void read(size_tag<bytes>, uint4& data, cudaSurfaceObject_t surface, int4 at, \
                               int mode) {                                                         \
    POBI_SURFACE_INSTRUCTION("suld.b." shape, words ", [%4, " address "]");                        \
  }                                                                                                \
  static POBI_DEVICE void write(size_tag<bytes>, uint4 data, cudaSurfaceObject_t surface, int4 at, \
                                int mode) {                                                        \
    POBI_SURFACE_INSTRUCTION("sust.b." shape, "[%4, " address "], " words);                        \
  }

#define POBI_SURFACE_GEOMETRY(name, geometry, address)                     \
  struct name {                                                            \
    POBI_SURFACE_SIZE(1, geometry ".b8", address, "{%0}")                  \
    POBI_SURFACE_SIZE(2, geometry ".b16", address, "{%0}")                 \
    POBI_SURFACE_SIZE(4, geometry ".b32", address, "{%0}")                 \
    POBI_SURFACE_SIZE(8, geometry ".v2.b32", address, "{%0, %1}")          \
    POBI_SURFACE_SIZE(16, geometry ".v4.b32", address, "{%0, %1, %2, %3}") \
  };

namespace __pobi {

POBI_SURFACE_GEOMETRY(surface_1d, "1d", "{%5}")
POBI_SURFACE_GEOMETRY(surface_2d, "2d", "{%5, %6}")
POBI_SURFACE_GEOMETRY(surface_3d, "3d", "{%5, %6, %7, %7}")
POBI_SURFACE_GEOMETRY(surface_1d_layers, "a1d", "{%8, %5}")
POBI_SURFACE_GEOMETRY(surface_2d_layers, "a2d", "{%8, %5, %6, %6}")

template <class Geometry, class _Tp>
POBI_DEVICE _Tp read_surface(cudaSurfaceObject_t surface, int4 at, int mode) {
  uint4 data = {};
  Geometry::read(size_tag<sizeof(_Tp)>(), data, surface, at, mode);
  return resize_bits<_Tp>(data);
}

}  // namespace __pobi

#define POBI_LIST(...) __VA_ARGS__
#define POBI_BOUNDARY cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap

// The rest is x, y, z and the layer.
#define POBI_SURFACE_FUNCTIONS(stem, Geometry, parameters, ...)                                          \
  template <class _Tp>                                                                                   \
  POBI_DEVICE _Tp stem##read(cudaSurfaceObject_t surface, POBI_LIST parameters, POBI_BOUNDARY) {         \
    return __pobi::read_surface<__pobi::Geometry, _Tp>(surface, {__VA_ARGS__}, mode);                    \
  }                                                                                                      \
  template <class _Tp>                                                                                   \
  POBI_DEVICE void stem##read(_Tp* result, cudaSurfaceObject_t surface, POBI_LIST parameters,            \
                              POBI_BOUNDARY) {                                                           \
    *result = __pobi::read_surface<__pobi::Geometry, _Tp>(surface, {__VA_ARGS__}, mode);                 \
  }                                                                                                      \
  template <class _Tp>                                                                                   \
  POBI_DEVICE void stem##write(_Tp value, cudaSurfaceObject_t surface, POBI_LIST parameters,             \
                               POBI_BOUNDARY) {                                                          \
    __pobi::Geometry::write(__pobi::size_tag<sizeof(_Tp)>(), __pobi::resize_bits<uint4>(value), surface, \
                            {__VA_ARGS__}, mode);                                                        \
  }

POBI_SURFACE_FUNCTIONS(surf1D, surface_1d, (int x), x, 0, 0, 0)
POBI_SURFACE_FUNCTIONS(surf2D, surface_2d, (int x, int y), x, y, 0, 0)
POBI_SURFACE_FUNCTIONS(surf3D, surface_3d, (int x, int y, int z), x, y, z, 0)
POBI_SURFACE_FUNCTIONS(surf1DLayered, surface_1d_layers, (int x, int layer), x, 0, 0, layer)
POBI_SURFACE_FUNCTIONS(surf2DLayered, surface_2d_layers, (int x, int y, int layer), x, y, 0, layer)
POBI_SURFACE_FUNCTIONS(surfCubemap, surface_2d_layers, (int x, int y, int face), x, y, 0, face)
POBI_SURFACE_FUNCTIONS(surfCubemapLayered, surface_2d_layers, (int x, int y, int layer_face), x, y, 0,
                       layer_face)

#undef POBI_SURFACE_INSTRUCTION
#undef POBI_SURFACE_ASM
#undef POBI_SURFACE_SIZE
#undef POBI_SURFACE_GEOMETRY
#undef POBI_LIST
#undef POBI_BOUNDARY
#undef POBI_SURFACE_FUNCTIONS
