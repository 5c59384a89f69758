// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 32>>>([230] -6..25, [230], 230)

#define PER_THREAD 4

__device__ float softplus(float x) { return x > 20.0f ? x : log1pf(expf(x)); }

__global__ void mish(const float* __restrict__ x, float* __restrict__ y, int n) {
  int first = blockIdx.x * blockDim.x * PER_THREAD + threadIdx.x;
#pragma unroll
  for (int k = 0; k < PER_THREAD; k++) {
    int i = first + k * blockDim.x;
    if (i < n) y[i] = x[i] * tanhf(softplus(x[i]));
  }
}
