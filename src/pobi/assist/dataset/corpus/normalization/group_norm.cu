// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<(2, 2), 32>>>([2 * 6 * 20] -1..2, [6] 0.5..1.5, [6], [2 * 6 * 20], 3, 20, 1e-5)

// On NCHW. The grid is groups by samples.
__global__ void group_norm(const float* x, const float* gamma, const float* beta, float* y,
                           int group_channels, int area, float eps) {
  __shared__ float moments[2];
  int size = group_channels * area, start = (blockIdx.y * gridDim.x + blockIdx.x) * size;
  if (threadIdx.x < 2) moments[threadIdx.x] = 0.0f;
  __syncthreads();
  float sum = 0.0f, squares = 0.0f;
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    sum += x[start + i];
    squares += x[start + i] * x[start + i];
  }
  atomicAdd(&moments[0], sum / size);
  atomicAdd(&moments[1], squares / size);
  __syncthreads();
  float mean = moments[0], scale = rsqrtf(moments[1] - mean * mean + eps);
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    int c = blockIdx.x * group_channels + i / area;
    y[start + i] = (x[start + i] - mean) * scale * gamma[c] + beta[c];
  }
}
