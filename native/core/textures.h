// Texture and surface objects. A handle is the address of the object's TextureDescriptor.
#pragma once

#include <any>
#include <array>
#include <memory>
#include <vector>

#include "core/arrays.h"

namespace pobi {

// The memory that is read, and as what.
struct Resource {
  Format format;
  uint32_t format_code;
  std::vector<Image> levels;
  bool is_cubemap = false;
  bool is_layered = false;
  bool is_one_dimensional = false;
  std::shared_ptr<const void> owner = nullptr;  // the array, if there is one
};

struct Sampler {
  std::array<AddressMode, 3> address_modes{};
  bool linear = false;
  bool normalized_coordinates = false;
  bool reads_integers = false;  // 8- and 16-bit ones are otherwise normalised
  bool srgb = false;
  bool seamless = false;
  bool linear_between_levels = false;
  float level_bias = 0;
  float min_level = 0;
  float max_level = 0;
  std::array<uint32_t, 4> border{};
};

// Only floats can be filtered.
bool gives_floats(const Format& format, bool reads_integers);

TextureDescriptor describe(Context& context, DescriptorKind kind, const Resource& resource,
                           const Sampler& sampler);

struct TextureObject {
  Context& context;
  DescriptorKind kind;
  std::shared_ptr<const void> owner;
  std::any description;  // what the program gave, for the calls that give it back
  DeviceBuffer descriptor;
};

uint64_t create_texture_object(Context& context, DescriptorKind kind, const Resource& resource,
                               const Sampler& sampler, std::any description);
std::shared_ptr<const TextureObject> find_texture_object(uint64_t handle, DescriptorKind kind);

// Does not wait. The descriptor lasts until the work that is already queued has run.
void destroy_texture_object(uint64_t handle, DescriptorKind kind);

// For a context that is being reset.
void drop_arrays_and_textures(const Context& context);

}  // namespace pobi
