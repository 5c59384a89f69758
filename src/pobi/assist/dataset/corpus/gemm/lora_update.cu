// SPDX-License-Identifier: Apache-2.0
// pobi-family: gemm
// pobi-launch: <<<2, 32>>>([2 * 30], [RANK * 30], [45 * RANK], [2 * 45], 30, 45, 2.0)

#define RANK 4

// y += scale B (A x), for one token in each block.
__global__ void lora_update(const float* x, const float* a, const float* b, float* y, int inputs, int outputs,
                            float scale) {
  __shared__ float low[RANK];
  if (threadIdx.x < RANK) {
    float sum = 0.0f;
    for (int i = 0; i < inputs; i++) sum += a[threadIdx.x * inputs + i] * x[blockIdx.x * inputs + i];
    low[threadIdx.x] = sum * scale;
  }
  __syncthreads();
  for (int o = threadIdx.x; o < outputs; o += blockDim.x) {
    float sum = 0.0f;
    for (int r = 0; r < RANK; r++) sum += b[o * RANK + r] * low[r];
    y[blockIdx.x * outputs + o] += sum;
  }
}
