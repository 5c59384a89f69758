// SPDX-License-Identifier: Apache-2.0
// pobi-family: resampling
// pobi-launch: <<<2, 64>>>([40], [100], 40, 100, 0.39)

// A Catmull-Rom spline through the four nearest samples.
__global__ void resample_cubic(const float* x, float* y, int length, int out_length, float step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= out_length) return;
  int whole = (int)(i * step);
  float t = i * step - whole, p[4];
  for (int k = 0; k < 4; k++) p[k] = x[min(max(whole + k - 1, 0), length - 1)];
  float cubic = 3.0f * (p[1] - p[2]) + p[3] - p[0];
  float square = 2.0f * p[0] - 5.0f * p[1] + 4.0f * p[2] - p[3];
  y[i] = p[1] + 0.5f * t * (p[2] - p[0] + t * (square + t * cubic));
}
