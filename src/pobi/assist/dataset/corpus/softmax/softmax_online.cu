// SPDX-License-Identifier: Apache-2.0
// pobi-family: softmax
// pobi-launch: <<<2, 32>>>([2 * 9 * 25] -6..6, [2 * 9 * 25], 9, 25, 50)

// Over the channels of each pixel. One pass finds both the maximum and the sum.
__global__ void softmax_online(const float* x, float* y, int channels, int area, int pixels) {
  int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= pixels) return;
  int start = pixel / area * channels * area + pixel % area;
  float top = x[start], sum = 1.0f;
  for (int c = 1; c < channels; c++) {
    float value = x[start + c * area], new_top = fmaxf(top, value);
    sum = sum * expf(top - new_top) + expf(value - new_top);
    top = new_top;
  }
  for (int c = 0; c < channels; c++) y[start + c * area] = expf(x[start + c * area] - top) / sum;
}
