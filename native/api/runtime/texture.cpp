// Texture and surface objects: the runtime's descriptions, turned into the driver's and back.
//
// CUDA 12's resource and view descriptions lack the last fields of CUDA 13's, so those are never touched.
#include <algorithm>

#include "api/driver/resources.h"
#include "api/face.h"
#include "api/formats.h"

namespace pobi::runtime {
namespace {

CUDA_RESOURCE_DESC to_driver(const cudaResourceDesc& memory) {
  CUDA_RESOURCE_DESC result{};
  result.resType = recast(memory.resType);
  if (memory.resType == cudaResourceTypeArray) {
    result.res.array.hArray = recast(memory.res.array.array);
  } else if (memory.resType == cudaResourceTypeMipmappedArray) {
    result.res.mipmap.hMipmappedArray = recast(memory.res.mipmap.mipmap);
  } else if (memory.resType == cudaResourceTypeLinear) {
    const auto& [base, channels, size] = memory.res.linear;
    Format format = format_of(channels);
    result.res.linear = {to_address(base), driver_format(format), format.channels, size};
  } else if (memory.resType == cudaResourceTypePitch2D) {
    const auto& [base, channels, width, height, pitch] = memory.res.pitch2D;
    Format format = format_of(channels);
    result.res.pitch2D = {to_address(base), driver_format(format), format.channels, width, height, pitch};
  }
  return result;
}

void from_driver(cudaResourceDesc& result, const CUDA_RESOURCE_DESC& memory) {
  result.resType = recast(memory.resType);
  if (memory.resType == CU_RESOURCE_TYPE_ARRAY) {
    result.res.array.array = recast(memory.res.array.hArray);
  } else if (memory.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    result.res.mipmap.mipmap = recast(memory.res.mipmap.hMipmappedArray);
  } else if (memory.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& [base, code, channels, size] = memory.res.linear;
    result.res.linear = {to_pointer(base), runtime_format(format_of(code, channels)), size};
  } else {
    const auto& [base, code, channels, width, height, pitch] = memory.res.pitch2D;
    result.res.pitch2D = {to_pointer(base), runtime_format(format_of(code, channels)), width, height, pitch};
  }
}

// The fields that the two APIs name alike.
template <class To, class From>
To common_sampling(const From& from) {
  To to{};
  for (size_t axis = 0; axis < 3; ++axis) to.addressMode[axis] = recast(from.addressMode[axis]);
  to.filterMode = recast(from.filterMode);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapFilterMode = recast(from.mipmapFilterMode);
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  std::copy_n(from.borderColor, 4, to.borderColor);
  return to;
}

CUDA_TEXTURE_DESC to_driver(const cudaTextureDesc& sampling) {
  require(sampling.readMode == cudaReadModeElementType || sampling.readMode == cudaReadModeNormalizedFloat);
  auto result = common_sampling<CUDA_TEXTURE_DESC>(sampling);
  if (sampling.readMode == cudaReadModeElementType) result.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampling.normalizedCoords) result.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (sampling.sRGB) result.flags |= CU_TRSF_SRGB;
  if (sampling.disableTrilinearOptimization) result.flags |= CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
  if (sampling.seamlessCubemap) result.flags |= CU_TRSF_SEAMLESS_CUBEMAP;
  return result;
}

cudaTextureDesc from_driver(const CUDA_TEXTURE_DESC& sampling) {
  auto has = [&](unsigned flag) { return (sampling.flags & flag) != 0; };
  auto result = common_sampling<cudaTextureDesc>(sampling);
  result.readMode = has(CU_TRSF_READ_AS_INTEGER) ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
  result.normalizedCoords = has(CU_TRSF_NORMALIZED_COORDINATES);
  result.sRGB = has(CU_TRSF_SRGB);
  result.disableTrilinearOptimization = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION);
  result.seamlessCubemap = has(CU_TRSF_SEAMLESS_CUBEMAP);
  return result;
}

template <class To, class From>
void copy_view(To& to, const From& from) {
  to.format = recast(from.format);
  to.width = from.width;
  to.height = from.height;
  to.depth = from.depth;
  to.firstMipmapLevel = from.firstMipmapLevel;
  to.lastMipmapLevel = from.lastMipmapLevel;
  to.firstLayer = from.firstLayer;
  to.lastLayer = from.lastLayer;
}

void check_filter(const CUDA_RESOURCE_DESC& memory, const cudaTextureDesc& sampling,
                  CUresourceViewFormat view_format) {
  if (sampling.filterMode != cudaFilterModeLinear || memory.resType == CU_RESOURCE_TYPE_LINEAR) return;
  Format format =
      view_format == CU_RES_VIEW_FORMAT_NONE ? resource_of(memory).format : format_of(view_format);
  require(gives_floats(format, sampling.readMode == cudaReadModeElementType), Status::kInvalidFilterSetting);
}

}  // namespace

void cudaCreateTextureObject(cudaTextureObject_t* texture, const cudaResourceDesc* memory,
                             const cudaTextureDesc* sampling, const cudaResourceViewDesc* view) {
  CUDA_RESOURCE_DESC driver_memory = to_driver(*memory);
  CUDA_TEXTURE_DESC driver_sampling = to_driver(*sampling);
  CUDA_RESOURCE_VIEW_DESC driver_view{};
  if (view) copy_view(driver_view, *view);
  check_filter(driver_memory, *sampling, driver_view.format);
  driver::cuTexObjectCreate(texture, &driver_memory, &driver_sampling, view ? &driver_view : nullptr);
}

void cudaGetTextureObjectResourceDesc(cudaResourceDesc* memory, cudaTextureObject_t texture) {
  CUDA_RESOURCE_DESC driver_memory;
  driver::cuTexObjectGetResourceDesc(&driver_memory, texture);
  from_driver(*memory, driver_memory);
}

void cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t texture) {
  CUDA_TEXTURE_DESC driver_sampling;
  driver::cuTexObjectGetTextureDesc(&driver_sampling, texture);
  *sampling = from_driver(driver_sampling);
}

void cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view, cudaTextureObject_t texture) {
  CUDA_RESOURCE_VIEW_DESC driver_view;
  driver::cuTexObjectGetResourceViewDesc(&driver_view, texture);
  copy_view(*view, driver_view);
}

void cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const cudaResourceDesc* memory) {
  CUDA_RESOURCE_DESC driver_memory = to_driver(*memory);
  driver::cuSurfObjectCreate(surface, &driver_memory);
}

void cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* memory, cudaSurfaceObject_t surface) {
  CUDA_RESOURCE_DESC driver_memory;
  driver::cuSurfObjectGetResourceDesc(&driver_memory, surface);
  from_driver(*memory, driver_memory);
}

void cudaDeviceGetTexture1DLinearMaxWidth(size_t* width, const cudaChannelFormatDesc* channels, int device) {
  Format format = format_of(*channels);
  driver::cuDeviceGetTexture1DLinearMaxWidth(width, driver_format(format), format.channels, device);
}

}  // namespace pobi::runtime
