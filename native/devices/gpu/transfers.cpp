#include "devices/gpu/transfers.h"

#include <algorithm>
#include <initializer_list>

namespace pobi::gpu {
namespace {

// The same bytes in as few rows and slices as all the regions allow.
Extent merge_rows(Extent extent, std::initializer_list<Region> regions) {
  auto all = [&](auto test) { return std::all_of(regions.begin(), regions.end(), test); };
  if (all([&](const Region& region) { return region.slice_pitch == region.pitch * extent.height; })) {
    extent = {extent.width, extent.rows()};
  }
  if (all([&](const Region& region) { return region.pitch == extent.width; })) {
    extent = {extent.width * extent.height, 1, extent.depth};
  }
  return extent;
}

Region slice_of(const Region& region, size_t slice) {
  return {region.base + slice * region.slice_pitch, region.pitch};
}

// CUDA leaves overlapping copies undefined, but programs shift arrays this way, and OpenCL refuses them.
void copy_row(Queue& queue, char* to, const char* from, size_t size) {
  if (to >= from + size || from >= to + size) return queue.copy(to, from, size);
  if (to == from) return;
  std::unique_ptr<char[]> between(new char[size]);
  copy_now(queue, between.get(), from, size);
  copy_now(queue, to, between.get(), size);
}

// Each step doubles the rows that are done.
void repeat_first_row(Queue& queue, const Region& rows, size_t width, size_t height) {
  for (size_t done = 1; done < height; done *= 2) {
    queue.copy_rows({rows.base + done * rows.pitch, rows.pitch}, rows, width, std::min(done, height - done));
  }
}

}  // namespace

void copy_now(Queue& queue, void* to, const void* from, size_t size) {
  queue.copy(to, from, size);
  queue.finish();
}

void enqueue(Queue& queue, const Copy& copy) {
  const Extent extent = merge_rows(copy.extent, {copy.to, copy.from});
  for (size_t slice = 0; slice < extent.depth; ++slice) {
    const Region to = slice_of(copy.to, slice);
    const Region from = slice_of(copy.from, slice);
    if (extent.height == 1) {
      copy_row(queue, to.base, from.base, extent.width);
    } else {
      queue.copy_rows(to, from, extent.width, extent.height);
    }
  }
}

void enqueue(Queue& queue, const Fill& fill) {
  const Extent extent = merge_rows(fill.extent, {fill.to});
  for (size_t slice = 0; slice < extent.depth; ++slice) {
    const Region to = slice_of(fill.to, slice);
    queue.fill(to.base, extent.width, fill.value, fill.element_size);
    repeat_first_row(queue, to, extent.width, extent.height);
  }
}

}  // namespace pobi::gpu
