// SPDX-License-Identifier: Apache-2.0
// pobi-family: convolution
// pobi-launch: <<<(1, 2), 32>>>([3 * 12], [3 * 2 * 4], [2 * 26], 3, 12, 26, 4, 2)

// Each output gathers the inputs that reach it. The grid's rows are the output channels.
__global__ void conv_transpose1d(const float* x, const float* weight, float* y, int channels, int length,
                                 int out_length, int size, int stride) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= out_length) return;
  float sum = 0.0f;
  for (int k = t % stride; k < size && k <= t; k += stride) {
    int source = (t - k) / stride;
    if (source >= length) continue;
    for (int c = 0; c < channels; c++)
      sum += x[c * length + source] * weight[(c * gridDim.y + blockIdx.y) * size + k];
  }
  y[blockIdx.y * out_length + t] = sum;
}
