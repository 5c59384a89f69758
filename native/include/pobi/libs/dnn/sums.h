// Sums over the threads of a warp or a block. Every thread must come, and the order of the terms is fixed.
#pragma once

#include "pobi/libs/dnn/shapes.h"

namespace pobi::libs::dnn {

template <class W>
__device__ W sum_lanes(W value) {
#pragma unroll
  for (int gap = kLanes / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(~0u, value, gap);
  return value;
}

// In a block of kLanes by kRows. Only the first row gets the result.
template <class W>
__device__ W sum_rows(W value) {
  __shared__ W terms[kRows][kLanes];
  __syncthreads();
  terms[threadIdx.y][threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.y != 0) return 0;
  for (int row = 1; row < kRows; ++row) value += terms[row][threadIdx.x];
  return value;
}

}  // namespace pobi::libs::dnn
