// Reads of texture objects: tex1Dfetch, tex2D and their kin.
#pragma once

#include "bits.h"

namespace __pobi {

// The instruction always gives four 32-bit channels. A texel type takes the first few, each narrowed to its
// element.
template <class Element, class Wide>
struct texel_layout {
  typedef Element element;
  typedef Wide channel;
};
template <class _Tp>
struct texel : texel<decltype(_Tp::x)> {};
template <>
struct texel<char> : texel_layout<char, int> {};
template <>
struct texel<signed char> : texel_layout<signed char, int> {};
template <>
struct texel<short> : texel_layout<short, int> {};
template <>
struct texel<int> : texel_layout<int, int> {};
template <>
struct texel<unsigned char> : texel_layout<unsigned char, unsigned> {};
template <>
struct texel<unsigned short> : texel_layout<unsigned short, unsigned> {};
template <>
struct texel<unsigned> : texel_layout<unsigned, unsigned> {};
template <>
struct texel<float> : texel_layout<float, float> {};

// Every operand that a read can have. Each form's instruction names those that it needs.
struct texture_operands {
  int index;      // of an element or a layer: %5
  float3 at;      // %6 to %8
  float level;    // %9
  float4 dx, dy;  // %10 to %12, and %13 to %15
};

template <class Form, class _Tp>
POBI_DEVICE void read_texture(_Tp* result, cudaTextureObject_t texture, texture_operands operands) {
  typedef typename texel<_Tp>::element Element;
  typename texel<_Tp>::channel channels[4];
  Form::read(channels, texture, operands);
  Element elements[4] = {Element(channels[0]), Element(channels[1]), Element(channels[2]),
                         Element(channels[3])};
  *result = resize_bits<_Tp>(elements);
}

POBI_DEVICE float4 gradient(float x) { return {x, 0, 0, 0}; }
POBI_DEVICE float4 gradient(float2 slope) { return {slope.x, slope.y, 0, 0}; }
POBI_DEVICE float4 gradient(float4 slope) { return slope; }

}  // namespace __pobi

#define POBI_LIST(...) __VA_ARGS__

#define POBI_TEXTURE_READ(Channel, constraint, instruction)                                             \
  static POBI_DEVICE void read(Channel* out, cudaTextureObject_t texture, const texture_operands& in) { \
    asm(instruction                                                                                     \
        : constraint(out[0]), constraint(out[1]), constraint(out[2]), constraint(out[3])                \
        : "l"(texture), "r"(in.index), "f"(in.at.x), "f"(in.at.y), "f"(in.at.z), "f"(in.level),         \
          "f"(in.dx.x), "f"(in.dx.y), "f"(in.dx.z), "f"(in.dy.x), "f"(in.dy.y), "f"(in.dy.z));          \
  }

#define POBI_TEXTURE_FORM(name, opcode, coordinate_type, operands)                                          \
  namespace __pobi {                                                                                        \
  struct name##_form {                                                                                      \
    POBI_TEXTURE_READ(int, "=r", opcode ".v4.s32." coordinate_type " {%0, %1, %2, %3}, " operands ";")      \
    POBI_TEXTURE_READ(unsigned, "=r", opcode ".v4.u32." coordinate_type " {%0, %1, %2, %3}, " operands ";") \
    POBI_TEXTURE_READ(float, "=f", opcode ".v4.f32." coordinate_type " {%0, %1, %2, %3}, " operands ";")    \
  };                                                                                                        \
  }

// Each function either returns its texel or stores it through a first parameter. The rest initialises the
// operands.
#define POBI_TEXTURE_FUNCTION(name, parameters, ...)                                      \
  template <class _Tp>                                                                    \
  POBI_DEVICE void name(_Tp* result, cudaTextureObject_t texture, POBI_LIST parameters) { \
    __pobi::read_texture<__pobi::name##_form>(result, texture, {__VA_ARGS__});            \
  }                                                                                       \
  template <class _Tp>                                                                    \
  POBI_DEVICE _Tp name(cudaTextureObject_t texture, POBI_LIST parameters) {               \
    _Tp result;                                                                           \
    __pobi::read_texture<__pobi::name##_form>(&result, texture, {__VA_ARGS__});           \
    return result;                                                                        \
  }

// A geometry has a plain read, one at a level of detail, and one that finds the level from gradients.
#define POBI_TEXTURE_GEOMETRY(name, geometry, address, gradients, Gradient, parameters, ...)          \
  POBI_TEXTURE_FORM(name, "tex." geometry, "f32", "[%4, " address "]")                                \
  POBI_TEXTURE_FORM(name##Lod, "tex.level." geometry, "f32", "[%4, " address "], %9")                 \
  POBI_TEXTURE_FORM(name##Grad, "tex.grad." geometry, "f32", "[%4, " address "], " gradients)         \
  POBI_TEXTURE_FUNCTION(name, parameters, __VA_ARGS__)                                                \
  POBI_TEXTURE_FUNCTION(name##Lod, (POBI_LIST parameters, float level), __VA_ARGS__, level)           \
  POBI_TEXTURE_FUNCTION(name##Grad, (POBI_LIST parameters, Gradient dx, Gradient dy), __VA_ARGS__, 0, \
                        __pobi::gradient(dx), __pobi::gradient(dy))

#define POBI_SLOPES_1 "{%10}, {%13}"
#define POBI_SLOPES_2 "{%10, %11}, {%13, %14}"
#define POBI_SLOPES_3 "{%10, %11, %12, %12}, {%13, %14, %15, %15}"

POBI_TEXTURE_FORM(tex1Dfetch, "tex.1d", "s32", "[%4, {%5}]")
POBI_TEXTURE_FUNCTION(tex1Dfetch, (int index), index)
POBI_TEXTURE_GEOMETRY(tex1D, "1d", "{%6}", POBI_SLOPES_1, float, (float x), 0, {x})
POBI_TEXTURE_GEOMETRY(tex2D, "2d", "{%6, %7}", POBI_SLOPES_2, float2, (float x, float y), 0, {x, y})
POBI_TEXTURE_GEOMETRY(tex3D, "3d", "{%6, %7, %8, %8}", POBI_SLOPES_3, float4, (float x, float y, float z), 0,
                      {x, y, z})
POBI_TEXTURE_GEOMETRY(tex1DLayered, "a1d", "{%5, %6}", POBI_SLOPES_1, float, (float x, int layer), layer, {x})
POBI_TEXTURE_GEOMETRY(tex2DLayered, "a2d", "{%5, %6, %7, %7}", POBI_SLOPES_2, float2,
                      (float x, float y, int layer), layer, {x, y})
POBI_TEXTURE_GEOMETRY(texCubemap, "cube", "{%6, %7, %8, %8}", POBI_SLOPES_3, float4,
                      (float x, float y, float z), 0, {x, y, z})
POBI_TEXTURE_GEOMETRY(texCubemapLayered, "acube", "{%5, %6, %7, %8}", POBI_SLOPES_3, float4,
                      (float x, float y, float z, int layer), layer, {x, y, z})

POBI_TEXTURE_FORM(gather_red, "tld4.r.2d", "f32", "[%4, {%6, %7}]")
POBI_TEXTURE_FORM(gather_green, "tld4.g.2d", "f32", "[%4, {%6, %7}]")
POBI_TEXTURE_FORM(gather_blue, "tld4.b.2d", "f32", "[%4, {%6, %7}]")
POBI_TEXTURE_FORM(gather_alpha, "tld4.a.2d", "f32", "[%4, {%6, %7}]")

template <class _Tp>
POBI_DEVICE void tex2Dgather(_Tp* result, cudaTextureObject_t texture, float x, float y, int channel = 0) {
  __pobi::texture_operands operands = {0, {x, y}};
  switch (channel) {
    case 1: return __pobi::read_texture<__pobi::gather_green_form>(result, texture, operands);
    case 2: return __pobi::read_texture<__pobi::gather_blue_form>(result, texture, operands);
    case 3: return __pobi::read_texture<__pobi::gather_alpha_form>(result, texture, operands);
    default: return __pobi::read_texture<__pobi::gather_red_form>(result, texture, operands);
  }
}

template <class _Tp>
POBI_DEVICE _Tp tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
  _Tp result;
  tex2Dgather(&result, texture, x, y, channel);
  return result;
}

#undef POBI_LIST
#undef POBI_TEXTURE_READ
#undef POBI_TEXTURE_FORM
#undef POBI_TEXTURE_FUNCTION
#undef POBI_TEXTURE_GEOMETRY
#undef POBI_SLOPES_1
#undef POBI_SLOPES_2
#undef POBI_SLOPES_3
