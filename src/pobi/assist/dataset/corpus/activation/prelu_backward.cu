// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<(3, 2), 32>>>([2 * 3 * 45], [3] 0.1..0.4, [2 * 3 * 45], [2 * 3 * 45], [3] 0, 45)

// PReLU has a slope for each channel. The grid is channels by samples.
__global__ void prelu_backward(const float* x, const float* slope, const float* dy, float* dx, float* dslope,
                               int area) {
  int channel = blockIdx.x;
  int start = (blockIdx.y * gridDim.x + channel) * area;
  float total = 0.0f;
  for (int i = start + threadIdx.x; i < start + area; i += blockDim.x) {
    bool is_positive = x[i] > 0.0f;
    dx[i] = is_positive ? dy[i] : dy[i] * slope[channel];
    if (!is_positive) total += dy[i] * x[i];
  }
  atomicAdd(&dslope[channel], total);
}
