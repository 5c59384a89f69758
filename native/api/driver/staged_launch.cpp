// The launches from before CUDA 4, whose shape and parameters are set on the function by earlier calls.
#include <cstring>

#include "api/face.h"
#include "core/launch.h"

namespace pobi::driver {
namespace {

template <class Change>
void stage(CUfunction handle, Change change) {
  std::shared_ptr<Function> function = find_function(handle, current_context());
  std::lock_guard lock(function->staged.mutex);
  change(function->staged);
}

void stage_bytes(CUfunction function, int offset, const void* bytes, size_t size) {
  require(offset >= 0 && offset + size <= kMaxParameterSize);
  stage(function, [&](StagedLaunch& staged) {
    if (staged.parameters.size() < offset + size) staged.parameters.resize(offset + size);
    if (size > 0) std::memcpy(&staged.parameters[offset], bytes, size);
  });
}

}  // namespace

void cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  require(x > 0 && y > 0 && z > 0);
  stage(function, [=](StagedLaunch& staged) { staged.block = {uint32_t(x), uint32_t(y), uint32_t(z)}; });
}

void cuFuncSetSharedSize(CUfunction function, unsigned size) {
  stage(function, [=](StagedLaunch& staged) { staged.dynamic_shared_size = size; });
}

void cuParamSetSize(CUfunction function, unsigned size) {
  require(size <= kMaxParameterSize);
  stage(function, [=](StagedLaunch& staged) { staged.parameters.resize(size); });
}

void cuParamSeti(CUfunction function, int offset, unsigned value) {
  stage_bytes(function, offset, &value, sizeof value);
}

void cuParamSetf(CUfunction function, int offset, float value) {
  stage_bytes(function, offset, &value, sizeof value);
}

void cuParamSetv(CUfunction function, int offset, void* bytes, unsigned size) {
  require(bytes || size == 0);
  stage_bytes(function, offset, bytes, size);
}

void cuLaunchGridAsync(CUfunction handle, int width, int height, CUstream stream_handle) {
  require(width > 0 && height > 0);
  std::shared_ptr<Stream> stream = find_stream(stream_handle);
  std::shared_ptr<Function> function = find_function(handle, stream->context);
  const StagedLaunch& staged = function->staged;
  std::lock_guard lock(function->staged.mutex);
  Geometry geometry{{uint32_t(width), uint32_t(height), 1}, staged.block, staged.dynamic_shared_size};
  launch(*function, geometry, copy_parameters(*function, staged.parameters.data(), staged.parameters.size()),
         *stream);
}

void cuLaunchGrid(CUfunction function, int width, int height) {
  cuLaunchGridAsync(function, width, height, nullptr);
}

void cuLaunch(CUfunction function) { cuLaunchGrid(function, 1, 1); }

}  // namespace pobi::driver
