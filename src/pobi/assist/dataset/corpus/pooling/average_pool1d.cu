// SPDX-License-Identifier: Apache-2.0
// pobi-family: pooling
// pobi-launch: <<<(1, 3), 32>>>([3 * 50], [3 * 25], 50, 25, 5, 2, 2)
// pobi-variant: -DCOUNT_PADDING=1

#define COUNT_PADDING 0

__global__ void average_pool1d(const float* x, float* y, int length, int out_length, int size, int stride,
                               int pad) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= out_length) return;
  int first = max(t * stride - pad, 0), last = min(t * stride - pad + size, length);
  float sum = 0.0f;
  for (int i = first; i < last; i++) sum += x[blockIdx.y * length + i];
  y[blockIdx.y * out_length + t] = sum / (COUNT_PADDING ? size : last - first);
}
