// Arrays and mipmapped arrays.
#include "api/face.h"
#include "api/formats.h"
#include "core/array_limits.h"

namespace pobi::driver {
namespace {

ArrayShape shape_of(const CUDA_ARRAY3D_DESCRIPTOR& description) {
  if (description.Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)) {
    throw Error(Status::kNotSupported,
                "sparse arrays and deferred mapping are not implemented; allocate the array with its memory");
  }
  require_flags(description.Flags, CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |
                                       CUDA_ARRAY3D_TEXTURE_GATHER | CUDA_ARRAY3D_DEPTH_TEXTURE |
                                       CUDA_ARRAY3D_COLOR_ATTACHMENT | CUDA_ARRAY3D_VIDEO_ENCODE_DECODE);
  return {description.Width, description.Height, description.Depth, description.Flags};
}

}  // namespace

void cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* flat) {
  CUDA_ARRAY3D_DESCRIPTOR description{flat->Width, flat->Height, 0, flat->Format, flat->NumChannels, 0};
  cuArray3DCreate_v2(array, &description);
}

void cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* description) {
  Format format = format_of(description->Format, description->NumChannels);
  store_handle(array, Array::create(current_context(), format, shape_of(*description))->handle);
}

void cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR* flat, CUarray array) {
  CUDA_ARRAY3D_DESCRIPTOR description;
  cuArray3DGetDescriptor_v2(&description, array);
  require(description.Depth == 0);
  *flat = {description.Width, description.Height, description.Format, description.NumChannels};
}

void cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR* description, CUarray handle) {
  std::shared_ptr<Array> array = find_array(handle);
  auto [width, height, depth, flags] = array->shape;
  *description = {width, height, depth, driver_format(array->format), array->format.channels, flags};
}

void cuArrayDestroy(CUarray array) { Array::destroy(array); }

void cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* description,
                            unsigned levels) {
  Format format = format_of(description->Format, description->NumChannels);
  store_handle(mipmap, Mipmap::create(current_context(), format, shape_of(*description), levels)->handle);
}

void cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray handle, unsigned level) {
  std::shared_ptr<Mipmap> mipmap = find_mipmap(handle);
  require(level < mipmap->levels.size());
  store_handle(array, mipmap->levels[level]->handle);
}

void cuMipmappedArrayDestroy(CUmipmappedArray mipmap) { Mipmap::destroy(mipmap); }

void cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format code, unsigned channels,
                                        CUdevice device) {
  platform().slot(device);
  format_of(code, channels);
  *width = kMaxLinearTextureWidth;
}

}  // namespace pobi::driver
