#include "core/arrays.h"

#include <algorithm>

#include "core/array_limits.h"
#include "core/context.h"
#include "core/handles.h"

namespace pobi {
namespace {

Shape largest_of_its_kind(const ArrayShape& shape) {
  bool layered = shape.flags & ArrayShape::kLayered;
  if (shape.flags & ArrayShape::kCubemap) return layered ? kMaxCubemapLayered : kMaxCubemap;
  if (layered) return shape.height ? kMaxTexture2DLayered : kMaxTexture1DLayered;
  if (shape.depth) return kMaxTexture3D;
  return shape.height ? kMaxTexture2D : kMaxTexture1D;
}

void check_shape(const ArrayShape& shape) {
  Shape largest = largest_of_its_kind(shape);
  size_t sizes[] = {shape.width, shape.height, shape.depth};
  for (size_t axis = 0; axis < 3; ++axis) {
    require(sizes[axis] <= largest[axis] && (sizes[axis] > 0 || largest[axis] == 0));
  }
  if (shape.flags & ArrayShape::kCubemap) require(shape.width == shape.height && shape.depth % 6 == 0);
  if (shape.flags & ArrayShape::kGather) require(shape.height > 0 && shape.depth == 0);
}

ArrayShape next_level(ArrayShape shape) {
  auto halve = [](size_t& size) { size -= size > 1 ? size - size / 2 : 0; };
  halve(shape.width);
  halve(shape.height);
  if (!shape.depth_is_layers()) halve(shape.depth);
  return shape;
}

size_t longest_side(const ArrayShape& shape) {
  return std::max({shape.width, shape.height, shape.depth_is_layers() ? 0 : shape.depth});
}

}  // namespace

// Holding the allocation keeps its address from being reused, even after its context is reset.
DeviceBuffer::DeviceBuffer(Context& context, size_t size)
    : allocation_(address_space().find(allocate(context, size, MemoryKind::kDevice))) {}

DeviceBuffer::~DeviceBuffer() { address_space().remove(base()); }

void upload(Context& context, char* to, const void* from, size_t size) {
  context.device.run(Copy{region(to), region(from), {size}});
}

Array::Array(Context& context, Format format, ArrayShape shape)
    : context(context),
      format(format),
      shape(shape),
      image{{}, shape.width, std::max<size_t>(shape.height, 1), std::max<size_t>(shape.depth, 1)} {
  Region& rows = image.region;
  rows.pitch = (row_size() + kTexturePitchAlignment - 1) / kTexturePitchAlignment * kTexturePitchAlignment;
  rows.slice_pitch = rows.pitch * image.height;
  require_indexable(image, format);
  memory_ = std::make_unique<DeviceBuffer>(context, rows.slice_pitch * image.depth);
  rows.base = memory_->base();
}

std::shared_ptr<Array> Array::create(Context& context, Format format, ArrayShape shape) {
  check_shape(shape);
  auto array = std::make_shared<Array>(context, format, shape);
  array->handle = handles<Array>().add(array, &context);
  return array;
}

void Array::destroy(const void* handle) {
  std::shared_ptr<Array> array = find_array(handle);
  require(!array->is_level);
  array->context.synchronize();
  handles<Array>().remove(handle);
}

Region Array::box(Position corner, const Extent& extent) const {
  require(checked_sum(corner.x, extent.width) <= row_size());
  require(checked_sum(corner.y, extent.height) <= image.height);
  require(checked_sum(corner.z, extent.depth) <= image.depth);
  return box_within(image.region.base, image.region.pitch, image.height, corner, extent);
}

std::shared_ptr<Mipmap> Mipmap::create(Context& context, Format format, ArrayShape shape, unsigned levels) {
  check_shape(shape);
  require(longest_side(shape) <= kMaxMipmapSide);
  auto mipmap = std::make_shared<Mipmap>();
  mipmap->levels.push_back(std::make_shared<Array>(context, format, shape));
  while (mipmap->levels.size() < levels && longest_side(shape) > 1) {
    shape = next_level(shape);
    mipmap->levels.push_back(std::make_shared<Array>(context, format, shape));
  }
  for (const auto& level : mipmap->levels) {
    level->is_level = true;
    level->handle = handles<Array>().add(level, &context);
  }
  mipmap->handle = handles<Mipmap>().add(mipmap, &context);
  return mipmap;
}

void Mipmap::destroy(const void* handle) {
  find_mipmap(handle)->levels[0]->context.synchronize();
  std::shared_ptr<Mipmap> mipmap = handles<Mipmap>().remove(handle);
  for (const auto& level : mipmap->levels) handles<Array>().remove(level->handle);
}

std::shared_ptr<Array> find_array(const void* handle) { return handles<Array>().get(handle); }
std::shared_ptr<Mipmap> find_mipmap(const void* handle) { return handles<Mipmap>().get(handle); }

size_t common_element_size(const Array* to, const Array* from) {
  if (to && from) require(to->format.texel_size() == from->format.texel_size());
  const Array* array = to ? to : from;
  return array ? array->format.texel_size() : 1;
}

void require_indexable(const Image& image, const Format& format) {
  if (image.region.pitch / format.channel_size * image.height <= size_t{1} << 32) return;
  throw Error(Status::kOutOfMemory,
              "one layer of an array or texture can hold at most 2^32 channel values; split it into several");
}

}  // namespace pobi
