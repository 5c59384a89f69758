#include "core/textures.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <mutex>
#include <tuple>

#include "core/context.h"
#include "core/handles.h"
#include "core/texel_conversions.h"

namespace pobi {
namespace {

constexpr uint32_t kAlpha = 3;

// An object that has been destroyed, with the work that may still read it.
struct Retired {
  std::shared_ptr<const TextureObject> object;
  std::vector<Point> readers;
};

struct Textures {
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<const TextureObject>> objects;
  std::list<Retired> retired;
  using Conversion = std::tuple<Encoding, uint32_t, bool>;
  std::map<const Context*, std::map<Conversion, std::unique_ptr<DeviceBuffer>>> conversions;
};

Textures& textures() { return immortal<Textures>(); }

uint64_t address_of(const char* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// A context's textures share one table of each kind.
uint64_t conversion_address(Context& context, Encoding encoding, uint32_t channel_size, bool srgb) {
  std::lock_guard lock(textures().mutex);
  std::unique_ptr<DeviceBuffer>& buffer = textures().conversions[&context][{encoding, channel_size, srgb}];
  if (!buffer) {
    std::vector<uint32_t> table = conversion_table(encoding, channel_size, srgb);
    size_t size = table.size() * sizeof table[0];
    buffer = std::make_unique<DeviceBuffer>(context, size);
    upload(context, buffer->base(), table.data(), size);
  }
  return address_of(buffer->base());
}

Encoding encoding_as_read(const Format& format, bool reads_integers) {
  if (reads_integers || format.channel_size == 4) return format.encoding;
  if (format.encoding == Encoding::kUnsigned) return Encoding::kUnsignedNormalized;
  return format.encoding == Encoding::kSigned ? Encoding::kSignedNormalized : format.encoding;
}

void describe_channels(TextureDescriptor& descriptor, Context& context, const Format& format,
                       const Sampler& sampler) {
  Encoding encoding = encoding_as_read(format, sampler.reads_integers);
  uint32_t one = gives_floats(format, sampler.reads_integers) ? float_bits(1) : 1;
  for (uint32_t channel = 0; channel < 4; ++channel) {
    uint32_t if_absent = channel == kAlpha ? one : 0;
    descriptor.border[channel] = channel < format.channels ? sampler.border[channel] : if_absent;
    if (format.channel_size == 4 || descriptor.kind != DescriptorKind::kTexture) continue;
    bool srgb = sampler.srgb && channel != kAlpha && format.channel_size == 1;
    descriptor.conversions[channel] = conversion_address(context, encoding, format.channel_size, srgb);
  }
}

AddressMode effective_mode(AddressMode mode, const TextureDescriptor& descriptor) {
  if (descriptor.seamless) return AddressMode::kClamp;
  return descriptor.normalized_coordinates || mode == AddressMode::kBorder ? mode : AddressMode::kClamp;
}

TextureRepeat describe_repeat(AddressMode mode) {
  // The remainder of a tiny negative coordinate rounds to 1, but belongs in the last texel.
  if (mode == AddressMode::kWrap) return {1, 1, 0, std::nextafter(1.0f, 0.0f)};
  return mode == AddressMode::kMirror ? TextureRepeat{2, 0.5f, -1, 2} : TextureRepeat{};
}

TextureAxis describe_axis(uint32_t size, AddressMode mode, bool normalized) {
  float scale = normalized ? size : 1;
  int32_t last = size - 1;
  if (mode == AddressMode::kBorder) return {size, scale, -1, -1};
  return mode == AddressMode::kWrap ? TextureAxis{size, scale, last, 0} : TextureAxis{size, scale, 0, last};
}

TextureLevel describe_level(const Image& image, const Format& format, const TextureDescriptor& descriptor) {
  TextureLevel level{};
  level.base = address_of(image.region.base);
  level.slice_pitch = image.region.slice_pitch / format.channel_size;
  level.pitch = image.region.pitch / format.channel_size;
  level.row_size = image.width * format.texel_size();
  size_t sizes[] = {image.width, image.height, image.depth};
  for (size_t axis = 0; axis < 3; ++axis) {
    level.axes[axis] =
        describe_axis(sizes[axis], descriptor.address_modes[axis], descriptor.normalized_coordinates);
  }
  return level;
}

// The order of the arguments sends a NaN to level 0.
float existing_level(float level, uint32_t count) { return std::min(count - 1.0f, std::max(0.0f, level)); }

bool is_unread(const Retired& retired) {
  return std::all_of(retired.readers.begin(), retired.readers.end(),
                     [](const Point& point) { return point.reached(); });
}

}  // namespace

bool gives_floats(const Format& format, bool reads_integers) {
  Encoding encoding = encoding_as_read(format, reads_integers);
  return encoding != Encoding::kUnsigned && encoding != Encoding::kSigned;
}

TextureDescriptor describe(Context& context, DescriptorKind kind, const Resource& resource,
                           const Sampler& sampler) {
  const Format& format = resource.format;
  TextureDescriptor descriptor{};
  descriptor.kind = kind;
  descriptor.encoding = format.encoding;
  descriptor.channel_size = format.channel_size;
  descriptor.channels = format.channels;
  descriptor.format_code = resource.format_code;
  describe_channels(descriptor, context, format, sampler);

  bool can_filter = gives_floats(format, sampler.reads_integers);
  descriptor.linear = sampler.linear && can_filter;
  descriptor.seamless = sampler.seamless;
  descriptor.normalized_coordinates = sampler.normalized_coordinates || resource.is_cubemap;
  for (size_t axis = 0; axis < 3; ++axis) {
    // Lifted machine code reads a line as a picture's first row, and must not blend it with a border.
    const bool is_absent = axis > 0 && resource.is_one_dimensional;
    descriptor.address_modes[axis] =
        is_absent ? AddressMode::kClamp : effective_mode(sampler.address_modes[axis], descriptor);
    descriptor.repeats[axis] = describe_repeat(descriptor.address_modes[axis]);
  }

  descriptor.layers = resource.is_layered ? resource.levels[0].depth / (resource.is_cubemap ? 6 : 1) : 1;
  descriptor.level_count = resource.levels.size();
  descriptor.linear_between_levels = sampler.linear_between_levels && can_filter;
  descriptor.level_bias = sampler.level_bias;
  descriptor.min_level = existing_level(sampler.min_level, descriptor.level_count);
  descriptor.max_level = existing_level(sampler.max_level, descriptor.level_count);
  for (size_t level = 0; level < resource.levels.size(); ++level) {
    descriptor.levels[level] = describe_level(resource.levels[level], format, descriptor);
  }
  return descriptor;
}

uint64_t create_texture_object(Context& context, DescriptorKind kind, const Resource& resource,
                               const Sampler& sampler, std::any description) {
  TextureDescriptor descriptor = describe(context, kind, resource, sampler);
  std::shared_ptr<const TextureObject> object(
      new TextureObject{context, kind, resource.owner, std::move(description), {context, sizeof descriptor}});
  char* base = object->descriptor.base();
  // A read outside the texture loads the first texel and discards it, so there must be one to load.
  if (resource.levels[0].width == 0) descriptor.levels[0].base = address_of(base);
  upload(context, base, &descriptor, sizeof descriptor);
  std::lock_guard lock(textures().mutex);
  textures().objects[address_of(base)] = std::move(object);
  return address_of(base);
}

std::shared_ptr<const TextureObject> find_texture_object(uint64_t handle, DescriptorKind kind) {
  std::lock_guard lock(textures().mutex);
  auto entry = textures().objects.find(handle);
  require(entry != textures().objects.end() && entry->second->kind == kind);
  return entry->second;
}

void destroy_texture_object(uint64_t handle, DescriptorKind kind) {
  if (handle == 0) return;
  std::shared_ptr<const TextureObject> object = find_texture_object(handle, kind);
  std::vector<Point> readers = outstanding_work(&object->context);
  std::lock_guard lock(textures().mutex);
  require(textures().objects.erase(handle) == 1);
  std::list<Retired>& retired = textures().retired;
  retired.push_back({std::move(object), std::move(readers)});
  while (!retired.empty() && is_unread(retired.front())) retired.pop_front();
}

void drop_arrays_and_textures(const Context& context) {
  handles<Mipmap>().remove_owned_by(&context);
  handles<Array>().remove_owned_by(&context);
  std::lock_guard lock(textures().mutex);
  auto& objects = textures().objects;
  for (auto entry = objects.begin(); entry != objects.end();) {
    entry = &entry->second->context == &context ? objects.erase(entry) : std::next(entry);
  }
  textures().retired.remove_if([&](const Retired& retired) { return &retired.object->context == &context; });
  textures().conversions.erase(&context);
}

}  // namespace pobi
