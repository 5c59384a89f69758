#include "devices/opencl/rows.h"

#include <algorithm>
#include <cstring>

namespace pobi::opencl {
namespace {

constexpr size_t kLeastHeight = 64;
constexpr size_t kMostWidth = 64 << 10;
constexpr size_t kPackedSize = 4 << 20;
constexpr uint32_t kThreads = 64;

struct Rows {
  const char* to;
  const char* from;
  uint64_t to_pitch;
  uint64_t from_pitch;
  uint64_t width;
};

// A block copies a row.
constexpr char kSource[] = R"(// options:
typedef struct { ulong to, from, to_pitch, from_pitch, width; } Rows;

kernel void pobi_kernel(Rows rows) {
  ulong to = rows.to + get_group_id(0) * rows.to_pitch;
  ulong from = rows.from + get_group_id(0) * rows.from_pitch;
  ulong words = (to | from) % 4 == 0 ? rows.width / 4 : 0;
  for (ulong i = get_local_id(0); i < words; i += get_local_size(0)) {
    ((global uint *)to)[i] = ((global uint *)from)[i];
  }
  for (ulong i = 4 * words + get_local_id(0); i < rows.width; i += get_local_size(0)) {
    ((global uchar *)to)[i] = ((global uchar *)from)[i];
  }
}
)";

Region from_row(const Region& region, size_t row) { return {region.base + row * region.pitch, region.pitch}; }

void copy_on_host(Region to, Region from, size_t width, size_t height) {
  for (size_t row = 0; row < height; ++row)
    std::memcpy(from_row(to, row).base, from_row(from, row).base, width);
}

}  // namespace

bool RowCopier::suits(Region to, Region from, size_t width, size_t height) const {
  return height >= kLeastHeight && width <= kMostWidth &&
         (memory_.holds(to.base) || memory_.holds(from.base));
}

void RowCopier::copy(Region to, Region from, size_t width, size_t height) {
  const bool holds_target = memory_.holds(to.base);
  const bool holds_source = memory_.holds(from.base);
  if (!(holds_target && holds_source) && !packed_on_device_) {
    packed_on_host_.reset(new char[kPackedSize]);
    packed_on_device_ = memory_.allocate(gpu::Memory::kDevice, kPackedSize);
    require(packed_on_device_ != nullptr, Status::kOutOfMemory);
  }
  const auto step = !holds_source   ? &RowCopier::upload
                    : !holds_target ? &RowCopier::download
                                    : &RowCopier::launch;
  const size_t rows_per_step = kPackedSize / width;
  for (size_t row = 0; row < height; row += rows_per_step) {
    (this->*step)(from_row(to, row), from_row(from, row), width, std::min(rows_per_step, height - row));
  }
}

void RowCopier::launch(Region to, Region from, size_t width, size_t height) {
  if (!program_) program_.emplace(session_, kSource, "for pitched copies");
  const Rows rows{to.base, from.base, to.pitch, from.pitch, width};
  const Shape grid{static_cast<uint32_t>(height), 1, 1};
  const Shape block{std::min(kThreads, program_->max_threads()), 1, 1};
  program_->enqueue(queue_, memory_, {*program_, grid, block, &rows, sizeof rows, 0, false});
}

void RowCopier::upload(Region to, Region from, size_t width, size_t height) {
  session_.api.clFinish.checked(queue_);
  copy_on_host({packed_on_host_.get(), width}, from, width, height);
  memory_.copy(queue_, packed_on_device_.get(), packed_on_host_.get(), width * height);
  launch(to, {static_cast<char*>(packed_on_device_.get()), width}, width, height);
}

void RowCopier::download(Region to, Region from, size_t width, size_t height) {
  launch({static_cast<char*>(packed_on_device_.get()), width}, from, width, height);
  memory_.copy(queue_, packed_on_host_.get(), packed_on_device_.get(), width * height);
  session_.api.clFinish.checked(queue_);
  copy_on_host(to, {packed_on_host_.get(), width}, width, height);
}

}  // namespace pobi::opencl
