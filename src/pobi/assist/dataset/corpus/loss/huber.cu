// SPDX-License-Identifier: Apache-2.0
// pobi-family: loss
// pobi-launch: <<<2, 64>>>([200] -3..3, [200], [1] 0, 1.0, 200)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// The mean over all elements.
__global__ void huber(const DTYPE* predicted, const DTYPE* target, float* loss, float delta, int n) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float error = fabsf(float(predicted[i]) - float(target[i]));
    sum += error < delta ? 0.5f * error * error : delta * (error - 0.5f * delta);
  }
  atomicAdd(loss, sum / n);
}
