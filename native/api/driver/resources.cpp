#include "api/driver/resources.h"

#include <cstring>

#include "api/face.h"
#include "api/formats.h"
#include "core/array_limits.h"

namespace pobi {
namespace {

Resource in_arrays(const std::vector<std::shared_ptr<Array>>& levels, std::shared_ptr<const void> owner) {
  const Array& first = *levels[0];
  Resource resource{first.format, driver_format(first.format), {}};
  for (const auto& level : levels) resource.levels.push_back(level->image);
  resource.is_cubemap = first.shape.flags & ArrayShape::kCubemap;
  resource.is_layered = first.shape.flags & ArrayShape::kLayered;
  resource.is_one_dimensional = first.shape.height == 0;
  resource.owner = std::move(owner);
  return resource;
}

Resource in_memory(const Image& image, const Format& format) {
  CUdeviceptr address = to_address(image.region.base);
  require(address != 0 && address % kTextureAlignment == 0);
  require_indexable(image, format);
  return {format, driver_format(format), {image}};
}

bool is_linear(CUfilter_mode mode) {
  require(mode == CU_TR_FILTER_MODE_POINT || mode == CU_TR_FILTER_MODE_LINEAR);
  return mode == CU_TR_FILTER_MODE_LINEAR;
}

}  // namespace

Resource resource_of(const CUDA_RESOURCE_DESC& description) {
  switch (description.resType) {
    case CU_RESOURCE_TYPE_ARRAY: {
      std::shared_ptr<Array> array = find_array(description.res.array.hArray);
      return in_arrays({array}, array);
    }
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY: {
      std::shared_ptr<Mipmap> mipmap = find_mipmap(description.res.mipmap.hMipmappedArray);
      return in_arrays(mipmap->levels, mipmap);
    }
    case CU_RESOURCE_TYPE_LINEAR: {
      const auto& row = description.res.linear;
      Format format = format_of(row.format, row.numChannels);
      size_t width = row.sizeInBytes / format.texel_size();
      require(width <= kMaxLinearTextureWidth);
      return in_memory({region(to_pointer(row.devPtr)), width}, format);
    }
    case CU_RESOURCE_TYPE_PITCH2D: {
      const auto& rows = description.res.pitch2D;
      Format format = format_of(rows.format, rows.numChannels);
      require(rows.width > 0 && rows.width <= kMaxPitchedTextureWidth);
      require(rows.height > 0 && rows.height <= kMaxPitchedTextureHeight);
      require(rows.pitchInBytes >= rows.width * format.texel_size() && rows.pitchInBytes <= kMaxTexturePitch);
      require(rows.pitchInBytes % kTexturePitchAlignment == 0);
      return in_memory({region(to_pointer(rows.devPtr), rows.pitchInBytes), rows.width, rows.height}, format);
    }
    default: throw Error(Status::kInvalidValue);
  }
}

Sampler sampler_of(const CUDA_TEXTURE_DESC& description) {
  unsigned flags = description.flags;
  require_flags(flags, CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                           CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP);
  Sampler sampler;
  for (size_t axis = 0; axis < 3; ++axis) {
    sampler.address_modes[axis] = static_cast<AddressMode>(description.addressMode[axis]);
    require(sampler.address_modes[axis] <= AddressMode::kBorder);
  }
  sampler.linear = is_linear(description.filterMode);
  sampler.normalized_coordinates = flags & CU_TRSF_NORMALIZED_COORDINATES;
  sampler.reads_integers = flags & CU_TRSF_READ_AS_INTEGER;
  sampler.srgb = flags & CU_TRSF_SRGB;
  sampler.seamless = flags & CU_TRSF_SEAMLESS_CUBEMAP;
  sampler.linear_between_levels = is_linear(description.mipmapFilterMode);
  sampler.level_bias = description.mipmapLevelBias;
  sampler.min_level = description.minMipmapLevelClamp;
  sampler.max_level = description.maxMipmapLevelClamp;
  std::memcpy(sampler.border.data(), description.borderColor, sizeof description.borderColor);
  return sampler;
}

void reinterpret(Resource& resource, const Format& format) {
  require(format.texel_size() == resource.format.texel_size());
  require_indexable(resource.levels[0], format);
  resource.format = format;
  resource.format_code = driver_format(format);
}

}  // namespace pobi
