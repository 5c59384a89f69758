// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<3, 32>>>([3 * 70] -2..3, [70] 0.5..1.5, [70], [3 * 70], 70, 1e-5)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__device__ float warp_sum(float value) {
  for (int mask = 16; mask > 0; mask /= 2) value += __shfl_xor_sync(0xffffffff, value, mask);
  return value;
}

// One warp takes a row.
__global__ void layer_norm(const DTYPE* x, const float* gamma, const float* beta, DTYPE* y, int width,
                           float eps) {
  x += blockIdx.x * width;
  y += blockIdx.x * width;
  float sum = 0.0f, squares = 0.0f;
  for (int j = threadIdx.x; j < width; j += 32) sum += float(x[j]);
  float mean = warp_sum(sum) / width;
  for (int j = threadIdx.x; j < width; j += 32) squares += (float(x[j]) - mean) * (float(x[j]) - mean);
  float scale = rsqrtf(warp_sum(squares) / width + eps);
  for (int j = threadIdx.x; j < width; j += 32)
    y[j] = DTYPE((float(x[j]) - mean) * scale * gamma[j] + beta[j]);
}
