// SPDX-License-Identifier: Apache-2.0
// pobi-family: scan
// pobi-launch: <<<2, 64>>>([2 * 64])

// In place, doubling the reach at each step between two buffers. One block of 64 takes a row.
__global__ void cumulative_max(float* x) {
  __shared__ float buffers[2][64];
  int t = threadIdx.x, current = 0;
  buffers[0][t] = x[blockIdx.x * 64 + t];
  for (int reach = 1; reach < 64; reach <<= 1, current ^= 1) {
    __syncthreads();
    float own = buffers[current][t];
    buffers[current ^ 1][t] = t >= reach ? fmaxf(own, buffers[current][t - reach]) : own;
  }
  x[blockIdx.x * 64 + t] = buffers[current][t];
}
