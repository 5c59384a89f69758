// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<3, 64>>>([6 * 20], [20], [6], 20)

// One warp takes a row, four floats at a time.
__global__ void gemv(const float4* matrix, const float4* x, float* y, int quads) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  float sum = 0.0f;
  for (int j = lane; j < quads; j += 32) {
    float4 w = matrix[row * quads + j], v = x[j];
    sum += w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
  }
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (lane == 0) y[row] = sum;
}
