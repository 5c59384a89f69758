// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<3, 32>>>([3 * 60] -7..-4, [3 * 60] 0..0.05, [3], 60)

// One warp takes a row.
__global__ void kl_divergence(const float* log_q, const float* p, float* losses, int width) {
  float sum = 0.0f;
  for (int j = threadIdx.x; j < width; j += warpSize) {
    int i = blockIdx.x * width + j;
    if (p[i] > 0.0f) sum += p[i] * (logf(p[i]) - log_q[i]);
  }
  for (int offset = warpSize / 2; offset > 0; offset >>= 1) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x == 0) losses[blockIdx.x] = sum;
}
