#include "api/copies.h"

#include "api/face.h"
#include "core/arrays.h"

namespace pobi {
namespace {

// One side of a copy, as the driver describes it.
struct DriverEnd {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  CUarray array;
  size_t pitch;
  Position corner;
  size_t height = 0;

  Region box(const Extent& extent) const {
    if (type == CU_MEMORYTYPE_ARRAY) return find_array(array)->box(corner, extent);
    require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
    return box_within(type == CU_MEMORYTYPE_HOST ? host : to_pointer(device), pitch, height, corner, extent);
  }
  Side side() const { return type == CU_MEMORYTYPE_DEVICE ? Side::kDevice : Side::kAny; }
};

// The three descriptions of a box give their common fields the same names.
template <class Box>
Transfer driver_transfer(const Box& box) {
  Extent extent{box.WidthInBytes, box.Height};
  Position to_corner{box.dstXInBytes, box.dstY, 0};
  Position from_corner{box.srcXInBytes, box.srcY, 0};
  DriverEnd to{box.dstMemoryType, box.dstHost, box.dstDevice, box.dstArray, box.dstPitch, to_corner};
  DriverEnd from{box.srcMemoryType, box.srcHost, box.srcDevice, box.srcArray, box.srcPitch, from_corner};
  if constexpr (!std::is_same_v<Box, CUDA_MEMCPY2D>) {
    extent.depth = box.Depth;
    to.corner.z = box.dstZ;
    from.corner.z = box.srcZ;
    to.height = box.dstHeight;
    from.height = box.srcHeight;
  }
  return {{to.box(extent), from.box(extent), extent}, {to.side(), from.side()}};
}

// The runtime counts an array's columns in elements, and other memory's in bytes.
Region runtime_box(const Array* array, const cudaPitchedPtr& memory, cudaPos corner, const Extent& extent) {
  if (!array)
    return box_within(memory.ptr, memory.pitch, memory.ysize, {corner.x, corner.y, corner.z}, extent);
  require(memory.ptr == nullptr);
  return array->box({checked_product(corner.x, array->format.texel_size()), corner.y, corner.z}, extent);
}

template <class Box>
Transfer runtime_transfer(const Box& box, Direction direction) {
  std::shared_ptr<Array> to = box.dstArray ? find_array(box.dstArray) : nullptr;
  std::shared_ptr<Array> from = box.srcArray ? find_array(box.srcArray) : nullptr;
  size_t width = checked_product(box.extent.width, common_element_size(to.get(), from.get()));
  Extent extent{width, box.extent.height, box.extent.depth};
  return {{runtime_box(to.get(), box.dstPtr, box.dstPos, extent),
           runtime_box(from.get(), box.srcPtr, box.srcPos, extent), extent},
          direction};
}

}  // namespace

Transfer transfer_of(const CUDA_MEMCPY2D& box) { return driver_transfer(box); }
Transfer transfer_of(const CUDA_MEMCPY3D& box) { return driver_transfer(box); }
Transfer transfer_of(const CUDA_MEMCPY3D_PEER& box) { return driver_transfer(box); }
Transfer transfer_of(const cudaMemcpy3DParms& box) { return runtime_transfer(box, direction_of(box.kind)); }

Transfer transfer_of(const cudaMemcpy3DPeerParms& box) {
  platform().slot(box.dstDevice);
  platform().slot(box.srcDevice);
  return runtime_transfer(box, kWithinDevice);
}

Direction direction_of(cudaMemcpyKind kind) {
  switch (kind) {
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault: return kInferred;
    case cudaMemcpyHostToDevice: return kToDevice;
    case cudaMemcpyDeviceToHost: return kFromDevice;
    case cudaMemcpyDeviceToDevice: return kWithinDevice;
    default: throw Error(Status::kInvalidDirection);
  }
}

}  // namespace pobi
