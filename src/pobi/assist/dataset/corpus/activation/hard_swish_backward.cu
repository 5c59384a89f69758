// SPDX-License-Identifier: Apache-2.0
// pobi-family: activation
// pobi-launch: <<<2, 64>>>([120] -5..5, [120], [120], 120)

__global__ void hard_swish_backward(const float* x, const float* dy, float* dx, size_t n) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (x[i] < -3.0f) {
    dx[i] = 0.0f;
  } else if (x[i] <= 3.0f) {
    dx[i] = dy[i] * (x[i] / 3.0f + 0.5f);
  } else {
    dx[i] = dy[i];
  }
}
