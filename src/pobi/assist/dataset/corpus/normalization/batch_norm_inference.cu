// SPDX-License-Identifier: Apache-2.0
// pobi-family: normalization
// pobi-launch: <<<(6, 2), 32>>>([2 * 3 * 49], [3], [3] 0.2..2, [3] 0.5..1.5, [3], 3, 49, 1e-5)
// pobi-variant: -DRELU=1

#define RELU 0

// In place, on NCHW. The grid is planes by parts of a plane.
__global__ void batch_norm_inference(float* x, const float* mean, const float* variance, const float* gamma,
                                     const float* beta, int channels, int area, float eps) {
  int c = blockIdx.x % channels, pixel = blockIdx.y * blockDim.x + threadIdx.x;
  if (pixel >= area) return;
  float* place = x + blockIdx.x * area + pixel;
  float value = (*place - mean[c]) / sqrtf(variance[c] + eps) * gamma[c] + beta[c];
  *place = RELU ? fmaxf(value, 0.0f) : value;
}
