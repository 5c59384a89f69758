// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<3, 64>>>([3 * 150] -2..2, [150] 0.5..1.5, [3 * 150], 150, 1e-6)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// One block takes a row. Its warps meet in shared memory.
__global__ void rms_norm(const DTYPE* x, const DTYPE* weight, DTYPE* y, int width, float eps) {
  __shared__ float of_warp[32];
  int start = blockIdx.x * width;
  float squares = 0.0f;
  for (int j = threadIdx.x; j < width; j += blockDim.x) squares += float(x[start + j]) * float(x[start + j]);
  for (int offset = 16; offset > 0; offset /= 2) squares += __shfl_down_sync(0xffffffff, squares, offset);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = squares;
  __syncthreads();
  float total = 0.0f;
  for (int warp = 0; warp < blockDim.x / 32; warp++) total += of_warp[warp];
  float scale = rsqrtf(total / width + eps);
  for (int j = threadIdx.x; j < width; j += blockDim.x) {
    y[start + j] = DTYPE(float(x[start + j]) * scale * float(weight[j]));
  }
}
