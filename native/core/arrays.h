// CUDA arrays. Programs cannot see their layout, so each is plain pitched device memory.
#pragma once

#include <memory>
#include <vector>

#include "core/memory.h"
#include "core/texture_descriptor.h"
#include "core/transfer.h"

namespace pobi {

struct Format {
  Encoding encoding;
  uint32_t channel_size;  // in bytes
  uint32_t channels;

  uint32_t texel_size() const { return channel_size * channels; }
};

// Device memory that is known to the address space for as long as this lives.
class DeviceBuffer {
 public:
  DeviceBuffer(Context& context, size_t size);
  DeviceBuffer(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  char* base() const { return allocation_->base; }

 private:
  std::shared_ptr<const Allocation> allocation_;
};

// Writes to device memory at once, outside any stream.
void upload(Context& context, char* to, const void* from, size_t size);

// Texels in memory. Sizes are in elements and at least 1, and `depth` also counts layers and faces.
struct Image {
  Region region;
  size_t width;
  size_t height = 1;
  size_t depth = 1;
};

// As the program gives it: 0 stands for a dimension that the array lacks.
struct ArrayShape {
  size_t width;
  size_t height;
  size_t depth;
  unsigned flags;

  // The driver and the runtime give these the same values.
  static constexpr unsigned kLayered = 0x01;
  static constexpr unsigned kSurface = 0x02;
  static constexpr unsigned kCubemap = 0x04;
  static constexpr unsigned kGather = 0x08;

  bool depth_is_layers() const { return flags & (kLayered | kCubemap); }
};

class Array {
 public:
  static std::shared_ptr<Array> create(Context& context, Format format, ArrayShape shape);
  static void destroy(const void* handle);
  Array(Context& context, Format format, ArrayShape shape);

  // The part that a box takes up, which must lie inside.
  Region box(Position corner, const Extent& extent) const;
  size_t row_size() const { return image.width * format.texel_size(); }

  Context& context;
  const Format format;
  const ArrayShape shape;
  Image image;
  void* handle = nullptr;
  bool is_level = false;  // of a mipmap, which owns it

 private:
  std::unique_ptr<DeviceBuffer> memory_;
};

struct Mipmap {
  static std::shared_ptr<Mipmap> create(Context& context, Format format, ArrayShape shape, unsigned levels);
  static void destroy(const void* handle);

  std::vector<std::shared_ptr<Array>> levels;
  void* handle = nullptr;
};

std::shared_ptr<Array> find_array(const void* handle);
std::shared_ptr<Mipmap> find_mipmap(const void* handle);

// What a copy's width counts: the texels of its arrays, which must agree in size, or else bytes.
size_t common_element_size(const Array* to, const Array* from);

// Refuses an image with more channels in a layer than a kernel's 32-bit index reaches.
void require_indexable(const Image& image, const Format& format);

}  // namespace pobi
