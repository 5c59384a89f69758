// SPDX-License-Identifier: Apache-2.0
// pobi-family: softmax
// pobi-launch: <<<4, 32>>>([4 * 50] 0..0.04, [4 * 50], [4 * 50], 50)
// pobi-variant: -DDTYPE=half

#include <cuda_fp16.h>

#define DTYPE float

__global__ void softmax_backward(const DTYPE* y, const DTYPE* dy, DTYPE* dx, int width) {
  int start = blockIdx.x * width, end = start + width;
  float inner = 0.0f;
  for (int i = start + threadIdx.x; i < end; i += 32) inner += float(y[i]) * float(dy[i]);
  for (int offset = 16; offset > 0; offset /= 2) inner += __shfl_down_sync(0xffffffff, inner, offset);
  inner = __shfl_sync(0xffffffff, inner, 0);
  for (int i = start + threadIdx.x; i < end; i += 32) dx[i] = DTYPE(float(y[i]) * (float(dy[i]) - inner));
}
