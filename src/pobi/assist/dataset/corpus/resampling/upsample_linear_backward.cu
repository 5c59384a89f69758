// SPDX-License-Identifier: Apache-2.0
// pobi-family: resampling
// pobi-launch: <<<2, 32>>>([60], [20] 0, 20, 60)

__global__ void upsample_linear_backward(const float* dy, float* dx, int length, int out_length) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= out_length) return;
  float source = (float)(i * (length - 1)) / (out_length - 1);
  int left = (int)source;
  float share = source - left;
  atomicAdd(dx + left, dy[i] * (1.0f - share));
  if (left + 1 < length) atomicAdd(dx + left + 1, dy[i] * share);
}
