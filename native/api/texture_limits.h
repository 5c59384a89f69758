// The limits on arrays and textures, as a device's attributes and properties report them.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "api_types.h"
#include "core/array_limits.h"

namespace pobi {

// Zero for an attribute that is about something else.
int texture_limit(CUdevice_attribute attribute);

// For the cudaDeviceProp of either CUDA 12 or 13. Every array can be a surface and can be gathered from.
template <class Properties>
void add_texture_limits(Properties& properties) {
  auto set_each = [](std::initializer_list<int*> fields, const Shape& sizes) {
    for (int* field : fields) std::remove_copy(sizes.begin(), sizes.end(), field, 0u);
  };
  set_each({&properties.maxTexture1D, &properties.maxSurface1D}, kMaxTexture1D);
  set_each({properties.maxTexture2D, properties.maxTexture2DGather, properties.maxSurface2D}, kMaxTexture2D);
  set_each({properties.maxTexture3D, properties.maxTexture3DAlt, properties.maxSurface3D}, kMaxTexture3D);
  set_each({properties.maxTexture1DLayered, properties.maxSurface1DLayered}, kMaxTexture1DLayered);
  set_each({properties.maxTexture2DLayered, properties.maxSurface2DLayered}, kMaxTexture2DLayered);
  set_each({&properties.maxTextureCubemap, &properties.maxSurfaceCubemap}, {kMaxCubemap[0]});
  set_each({properties.maxTextureCubemapLayered, properties.maxSurfaceCubemapLayered},
           {kMaxCubemapLayered[0], kMaxCubemapLayered[2]});
  set_each({&properties.maxTexture1DMipmap}, {kMaxMipmapSide});
  set_each({properties.maxTexture2DMipmap}, {kMaxMipmapSide, kMaxMipmapSide});
  set_each({properties.maxTexture2DLinear},
           {kMaxPitchedTextureWidth, kMaxPitchedTextureHeight, kMaxTexturePitch});
}

}  // namespace pobi
