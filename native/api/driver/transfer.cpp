// Copies and fills.
#include "core/transfer.h"

#include "api/copies.h"
#include "api/face.h"
#include "core/arrays.h"
#include "core/memory.h"

namespace pobi::driver {
namespace {

constexpr Form kSync = Form::kSynchronous;
constexpr Form kAsync = Form::kAsynchronous;

void copy_linear(const void* to, const void* from, size_t size, Direction direction, CUstream stream,
                 Form form) {
  submit_copy({region(to), region(from), {size}}, direction, *find_stream(stream), form);
}

template <class Box>
void copy_box(const Box& box, CUstream stream, Form form) {
  auto [copy, direction] = transfer_of(box);
  submit_copy(std::move(copy), direction, *find_stream(stream), form);
}

const char* in_first_row(CUarray array, size_t offset, size_t size) {
  return find_array(array)->box({offset, 0, 0}, {size}).base;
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

void cuMemcpyHtoA_v2(CUarray to, size_t offset, const void* from, size_t size) {
  copy_linear(in_first_row(to, offset, size), from, size, kToDevice, nullptr, kSync);
}

void cuMemcpyHtoAAsync_v2(CUarray to, size_t offset, const void* from, size_t size, CUstream stream) {
  copy_linear(in_first_row(to, offset, size), from, size, kToDevice, stream, kAsync);
}

void cuMemcpyAtoH_v2(void* to, CUarray from, size_t offset, size_t size) {
  copy_linear(to, in_first_row(from, offset, size), size, kFromDevice, nullptr, kSync);
}

void cuMemcpyAtoHAsync_v2(void* to, CUarray from, size_t offset, size_t size, CUstream stream) {
  copy_linear(to, in_first_row(from, offset, size), size, kFromDevice, stream, kAsync);
}

void cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t size) {
  copy_linear(in_first_row(to, offset, size), to_pointer(from), size, kWithinDevice, nullptr, kSync);
}

void cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t size) {
  copy_linear(to_pointer(to), in_first_row(from, offset, size), size, kWithinDevice, nullptr, kSync);
}

void cuMemcpyAtoA_v2(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size) {
  copy_linear(in_first_row(to, to_offset, size), in_first_row(from, from_offset, size), size, kWithinDevice,
              nullptr, kSync);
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
