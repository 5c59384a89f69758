/* Makers of the structures that describe 3D memory. */
#pragma once

#include "driver_types.h"

static __inline__ cudaPitchedPtr make_cudaPitchedPtr(void* data, size_t pitch, size_t width, size_t height) {
  cudaPitchedPtr pointer = {data, pitch, width, height};
  return pointer;
}

static __inline__ cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  cudaPos position = {x, y, z};
  return position;
}

static __inline__ cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
  cudaExtent extent = {width, height, depth};
  return extent;
}
