// Texture and surface objects.
#include <algorithm>
#include <optional>

#include "api/driver/resources.h"
#include "api/face.h"
#include "api/formats.h"

namespace pobi::driver {
namespace {

struct Description {
  CUDA_RESOURCE_DESC resource;
  CUDA_TEXTURE_DESC sampler{};
  std::optional<CUDA_RESOURCE_VIEW_DESC> view = std::nullopt;
};

Description description_of(uint64_t handle, DescriptorKind kind) {
  return std::any_cast<Description>(find_texture_object(handle, kind)->description);
}

void keep_layers(Resource& resource, size_t first, size_t last) {
  size_t faces = resource.is_cubemap ? 6 : 1;
  require(first <= last && last < resource.levels[0].depth / faces);
  for (Image& level : resource.levels) {
    level.region.base += first * faces * level.region.slice_pitch;
    level.depth = (last - first + 1) * faces;
  }
}

void apply_view(Resource& resource, const CUDA_RESOURCE_VIEW_DESC& view) {
  require(resource.owner != nullptr);
  if (view.format != CU_RES_VIEW_FORMAT_NONE) reinterpret(resource, format_of(view.format));
  std::vector<Image>& levels = resource.levels;
  require(view.width == levels[0].width && std::max<size_t>(view.height, 1) == levels[0].height &&
          std::max<size_t>(view.depth, 1) == levels[0].depth);
  if (resource.is_layered) {
    keep_layers(resource, view.firstLayer, view.lastLayer);
  } else {
    require(view.firstLayer == 0 && view.lastLayer == 0);
  }
  require(view.firstMipmapLevel <= view.lastMipmapLevel && view.lastMipmapLevel < levels.size());
  levels.erase(levels.begin() + view.lastMipmapLevel + 1, levels.end());
  levels.erase(levels.begin(), levels.begin() + view.firstMipmapLevel);
}

}  // namespace

void cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* memory,
                       const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC* view) {
  Context& context = current_context();
  Description description{*memory, *sampling};
  Resource resource = resource_of(*memory);
  Sampler sampler = sampler_of(*sampling);
  require(memory->flags == 0 && (resource.is_cubemap || !sampler.seamless));
  if (memory->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) sampler.normalized_coordinates = true;
  if (view) apply_view(resource, description.view.emplace(*view));
  *texture = create_texture_object(context, DescriptorKind::kTexture, resource, sampler, description);
}

void cuTexObjectDestroy(CUtexObject texture) { destroy_texture_object(texture, DescriptorKind::kTexture); }

void cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* memory, CUtexObject texture) {
  *memory = description_of(texture, DescriptorKind::kTexture).resource;
}

void cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampling, CUtexObject texture) {
  *sampling = description_of(texture, DescriptorKind::kTexture).sampler;
}

void cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject texture) {
  Description description = description_of(texture, DescriptorKind::kTexture);
  require(description.view.has_value());
  *view = *description.view;
}

void cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC* memory) {
  require(memory->resType == CU_RESOURCE_TYPE_ARRAY && memory->flags == 0);
  *surface = create_texture_object(current_context(), DescriptorKind::kSurface, resource_of(*memory), {},
                                   Description{*memory});
}

void cuSurfObjectDestroy(CUsurfObject surface) { destroy_texture_object(surface, DescriptorKind::kSurface); }

void cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* memory, CUsurfObject surface) {
  *memory = description_of(surface, DescriptorKind::kSurface).resource;
}

}  // namespace pobi::driver
