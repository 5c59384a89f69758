// SPDX-License-Identifier: Apache-2.0
// pobi-family: optimizer
// pobi-launch: <<<2, 64>>>([200] -64..64, [1] 200..900, [1] 0, 1.0, 0.125, 200)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Undoes a loss scale and clips by the global norm. It raises a flag at any overflow.
__global__ void clip_gradients(DTYPE* gradients, const float* squared_norm, int* overflowed, float limit,
                               float unscale, int n) {
  float factor = unscale * fminf(1.0f, limit / (sqrtf(*squared_norm) * unscale + 1e-6f));
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    float g = float(gradients[i]);
    if (!isfinite(g)) *overflowed = 1;
    gradients[i] = DTYPE(g * factor);
  }
}
