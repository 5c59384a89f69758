// Arrays, and the copies that only arrays have.
#include <algorithm>

#include "api/copies.h"
#include "api/face.h"
#include "api/formats.h"

namespace pobi::runtime {
namespace {

constexpr Form kSync = Form::kSynchronous;
constexpr Form kAsync = Form::kAsynchronous;

CUDA_ARRAY3D_DESCRIPTOR describe_array(const cudaChannelFormatDesc& channels, cudaExtent extent,
                                       unsigned flags) {
  Format format = format_of(channels);
  return {extent.width, extent.height, extent.depth, driver_format(format), format.channels, flags};
}

// One side of a copy: a place in an array, or else other memory.
struct End {
  std::shared_ptr<Array> array;
  Position corner{};
  Region memory{};

  Region box(const Extent& extent) const { return array ? array->box(corner, extent) : memory; }

  // The rest serves copies that run on from the end of one row to the start of the next.
  size_t left_in_row(size_t wanted) const {
    return array ? std::min(wanted, array->row_size() - corner.x) : wanted;
  }
  bool starts_row(size_t width) const { return !array || (corner.x == 0 && array->row_size() == width); }
  void require_room(size_t size) const {
    if (!array) return;
    require(corner.x < array->row_size() && corner.y < array->image.height);
    require(size <= (array->image.height - corner.y) * array->row_size() - corner.x);
  }
  void advance(size_t size) {
    if (!array) {
      memory.base += size;
      return;
    }
    corner.y += (corner.x + size) / array->row_size();
    corner.x = (corner.x + size) % array->row_size();
  }
};

End in_array(const void* array, size_t x, size_t y) { return {find_array(array), {x, y, 0}}; }
End in_memory(const void* base, size_t pitch = 0) { return {nullptr, {}, region(base, pitch)}; }

void copy_rows(const End& to, const End& from, Extent extent, cudaMemcpyKind kind, cudaStream_t stream,
               Form form) {
  Direction direction = direction_of(kind);
  bool is_inferred = kind == cudaMemcpyDefault;
  require(is_inferred || !to.array || direction.to == Side::kDevice, Status::kInvalidDirection);
  require(is_inferred || !from.array || direction.from == Side::kDevice, Status::kInvalidDirection);
  submit_copy({to.box(extent), from.box(extent), extent}, direction, *find_stream(stream), form);
}

// Treats an array as its rows laid end to end.
void copy_bytes(End to, End from, size_t size, cudaMemcpyKind kind, cudaStream_t stream, Form form) {
  to.require_room(size);
  from.require_room(size);
  while (size > 0) {
    size_t width = to.left_in_row(from.left_in_row(size));
    size_t height = to.starts_row(width) && from.starts_row(width) ? size / width : 1;
    to.memory.pitch = from.memory.pitch = width;
    copy_rows(to, from, {width, height}, kind, stream, form);
    to.advance(width * height);
    from.advance(width * height);
    size -= width * height;
  }
}

}  // namespace

void cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, size_t width, size_t height,
                     unsigned flags) {
  cudaMalloc3DArray(array, channels, {width, height, 0}, flags);
}

void cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* channels, cudaExtent extent,
                       unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR description = describe_array(*channels, extent, flags);
  driver::cuArray3DCreate_v2(recast(array), &description);
}

void cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap, const cudaChannelFormatDesc* channels,
                              cudaExtent extent, unsigned levels, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR description = describe_array(*channels, extent, flags);
  driver::cuMipmappedArrayCreate(recast(mipmap), &description, levels);
}

void cudaFreeArray(cudaArray_t array) {
  if (array) Array::destroy(array);
}

void cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  if (mipmap) Mipmap::destroy(mipmap);
}

void cudaArrayGetInfo(cudaChannelFormatDesc* channels, cudaExtent* extent, unsigned* flags,
                      cudaArray_t handle) {
  std::shared_ptr<Array> array = find_array(handle);
  if (channels) *channels = runtime_format(array->format);
  if (extent) *extent = {array->shape.width, array->shape.height, array->shape.depth};
  if (flags) *flags = array->shape.flags;
}

void cudaGetChannelDesc(cudaChannelFormatDesc* channels, cudaArray_const_t array) {
  *channels = runtime_format(find_array(array)->format);
}

void cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  copy_rows(in_array(to, x, y), in_memory(from, pitch), {width, height}, kind, nullptr, kSync);
}

void cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                              size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_rows(in_array(to, x, y), in_memory(from, pitch), {width, height}, kind, stream, kAsync);
}

void cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
                           size_t height, cudaMemcpyKind kind) {
  copy_rows(in_memory(to, pitch), in_array(from, x, y), {width, height}, kind, nullptr, kSync);
}

void cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y,
                                size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy_rows(in_memory(to, pitch), in_array(from, x, y), {width, height}, kind, stream, kAsync);
}

void cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                              size_t from_y, size_t width, size_t height, cudaMemcpyKind kind) {
  copy_rows(in_array(to, to_x, to_y), in_array(from, from_x, from_y), {width, height}, kind, nullptr, kSync);
}

void cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t size,
                       cudaMemcpyKind kind) {
  copy_bytes(in_array(to, x, y), in_memory(from), size, kind, nullptr, kSync);
}

void cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t size,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  copy_bytes(in_array(to, x, y), in_memory(from), size, kind, stream, kAsync);
}

void cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                         cudaMemcpyKind kind) {
  copy_bytes(in_memory(to), in_array(from, x, y), size, kind, nullptr, kSync);
}

void cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  copy_bytes(in_memory(to), in_array(from, x, y), size, kind, stream, kAsync);
}

void cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t from_x,
                            size_t from_y, size_t size, cudaMemcpyKind kind) {
  copy_bytes(in_array(to, to_x, to_y), in_array(from, from_x, from_y), size, kind, nullptr, kSync);
}

}  // namespace pobi::runtime
