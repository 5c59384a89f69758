// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<1, 32>>>([25 * 12] -4..4, [25] -1..11, [25], 25, 12, 0.1)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// From logits, with label smoothing. A negative label is ignored.
__global__ void cross_entropy(const DTYPE* logits, const int* labels, float* losses, int rows, int classes,
                              float smoothing) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  if (labels[row] < 0) {
    losses[row] = 0.0f;
    return;
  }
  const DTYPE* z = logits + row * classes;
  float top = float(z[0]), mean = 0.0f, sum = 0.0f;
  for (int c = 1; c < classes; c++) top = fmaxf(top, float(z[c]));
  for (int c = 0; c < classes; c++) {
    sum += expf(float(z[c]) - top);
    mean += float(z[c]) / classes;
  }
  losses[row] = top + logf(sum) - (1.0f - smoothing) * float(z[labels[row]]) - smoothing * mean;
}
