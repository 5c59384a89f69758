// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<2, 32>>>([3 * 11 * 15] -2..5, [45], [45], 11, 15, 45)
// pobi-variant: -DUNBIASED=0

#define UNBIASED 1

// Welford's method, along the middle axis of three.
__global__ void mean_variance(const float* x, float* means, float* variances, int length, int inner, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float* line = x + i / inner * length * inner + i % inner;
  float mean = 0.0f, squares = 0.0f;
  for (int k = 0; k < length; k++) {
    float value = line[k * inner], delta = value - mean;
    mean += delta / (k + 1);
    squares += delta * (value - mean);
  }
  means[i] = mean;
  variances[i] = squares / (length - UNBIASED);
}
