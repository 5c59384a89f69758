// Copies and fills.
#include "core/transfer.h"

#include "api/face.h"
#include "core/memory.h"

namespace pobi::driver {
namespace {

constexpr Form kSync = Form::kSynchronous;
constexpr Form kAsync = Form::kAsynchronous;

void copy_linear(const void* to, const void* from, size_t size, Direction direction, CUstream stream,
                 Form form) {
  submit_copy({region(to), region(from), {size}}, direction, *find_stream(stream), form);
}

const void* choose_base(CUmemorytype type, const void* host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) throw Error(Status::kNotSupported, "CUDA arrays are not implemented");
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
  return type == CU_MEMORYTYPE_HOST ? host : to_pointer(device);
}

Side side_of(CUmemorytype type) { return type == CU_MEMORYTYPE_DEVICE ? Side::kDevice : Side::kAny; }

// The three descriptions of a box give their common fields the same names.
template <class Box>
void copy_box(const Box& box, CUstream stream, Form form) {
  Extent extent{box.WidthInBytes, box.Height};
  Position to_corner{box.dstXInBytes, box.dstY, 0};
  Position from_corner{box.srcXInBytes, box.srcY, 0};
  size_t to_height = 0;
  size_t from_height = 0;
  if constexpr (!std::is_same_v<Box, CUDA_MEMCPY2D>) {
    extent.depth = box.Depth;
    to_corner.z = box.dstZ;
    from_corner.z = box.srcZ;
    to_height = box.dstHeight;
    from_height = box.srcHeight;
  }
  const void* to = choose_base(box.dstMemoryType, box.dstHost, box.dstDevice);
  const void* from = choose_base(box.srcMemoryType, box.srcHost, box.srcDevice);
  Copy copy{box_within(to, box.dstPitch, to_height, to_corner, extent),
            box_within(from, box.srcPitch, from_height, from_corner, extent), extent};
  submit_copy(std::move(copy), {side_of(box.dstMemoryType), side_of(box.srcMemoryType)}, *find_stream(stream),
              form);
}

template <class Element>
void fill(CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height, CUstream stream,
          Form form) {
  Extent extent{checked_product(width, sizeof value), height};
  submit_fill({region(to_pointer(to), pitch), extent, value, sizeof value}, *find_stream(stream), form);
}

}  // namespace

void cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  copy_linear(to_pointer(to), to_pointer(from), size, kInferred, nullptr, kSync);
}

void cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  copy_linear(to_pointer(to), to_pointer(from), size, kInferred, stream, kAsync);
}

void cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  copy_linear(to_pointer(to), from, size, kToDevice, nullptr, kSync);
}

void cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  copy_linear(to_pointer(to), from, size, kToDevice, stream, kAsync);
}

void cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  copy_linear(to, to_pointer(from), size, kFromDevice, nullptr, kSync);
}

void cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  copy_linear(to, to_pointer(from), size, kFromDevice, stream, kAsync);
}

void cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  copy_linear(to_pointer(to), to_pointer(from), size, kWithinDevice, nullptr, kSync);
}

void cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  copy_linear(to_pointer(to), to_pointer(from), size, kWithinDevice, stream, kAsync);
}

void cuMemcpyPeer(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size) {
  copy_linear(to_pointer(to), to_pointer(from), size, kWithinDevice, nullptr, kSync);
}

void cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size, CUstream stream) {
  copy_linear(to_pointer(to), to_pointer(from), size, kWithinDevice, stream, kAsync);
}

void cuMemcpy2D_v2(const CUDA_MEMCPY2D* box) { copy_box(*box, nullptr, kSync); }

void cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* box, CUstream stream) { copy_box(*box, stream, kAsync); }

void cuMemcpy3D_v2(const CUDA_MEMCPY3D* box) { copy_box(*box, nullptr, kSync); }

void cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* box, CUstream stream) { copy_box(*box, stream, kAsync); }

void cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* box) { copy_box(*box, nullptr, kSync); }

void cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* box, CUstream stream) { copy_box(*box, stream, kAsync); }

void cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count) {
  fill(to, 0, value, count, 1, nullptr, kSync);
}

void cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  fill(to, 0, value, count, 1, stream, kAsync);
}

void cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height) {
  fill(to, pitch, value, width, height, nullptr, kSync);
}

void cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height,
                       CUstream stream) {
  fill(to, pitch, value, width, height, stream, kAsync);
}

void cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count) {
  fill(to, 0, value, count, 1, nullptr, kSync);
}

void cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  fill(to, 0, value, count, 1, stream, kAsync);
}

void cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height) {
  fill(to, pitch, value, width, height, nullptr, kSync);
}

void cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width, size_t height,
                        CUstream stream) {
  fill(to, pitch, value, width, height, stream, kAsync);
}

void cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count) {
  fill(to, 0, value, count, 1, nullptr, kSync);
}

void cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  fill(to, 0, value, count, 1, stream, kAsync);
}

void cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height) {
  fill(to, pitch, value, width, height, nullptr, kSync);
}

void cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height,
                        CUstream stream) {
  fill(to, pitch, value, width, height, stream, kAsync);
}

}  // namespace pobi::driver
