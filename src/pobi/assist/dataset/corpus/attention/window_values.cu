// SPDX-License-Identifier: Apache-2.0
// pobi-family: attention
// pobi-launch: <<<(9, 4), 32>>>([4 * 9 * 3] 0..0.6, [2 * 9 * 20], [4 * 9 * 20], 3, 2, 20)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

// Weighs the values in a sliding window. Groups of heads share values. The grid is tokens by heads.
__global__ void window_values(const float* weights, const DTYPE* v, DTYPE* out, int window, int group,
                              int size) {
  int token = blockIdx.x, length = gridDim.x, row = blockIdx.y * length + token;
  const DTYPE* values = v + blockIdx.y / group * length * size;
  for (int d = threadIdx.x; d < size; d += blockDim.x) {
    float sum = 0.0f;
    for (int back = 0; back < window && back <= token; back++) {
      sum += weights[row * window + back] * float(values[(token - back) * size + d]);
    }
    out[row * size + d] = DTYPE(sum);
  }
}
