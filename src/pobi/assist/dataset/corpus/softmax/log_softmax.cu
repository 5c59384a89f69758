// SPDX-License-Identifier: Apache-2.0
// pobi-family: softmax
// pobi-launch: <<<3, 64, 256>>>([3 * 100] -5..5, 100)

// In place. One block takes a row, with a float of shared memory for each thread.
__global__ void log_softmax(float* x, int width) {
  extern __shared__ float scratch[];
  float* row = x + blockIdx.x * width;
  int t = threadIdx.x;
  float top = -INFINITY;
  for (int j = t; j < width; j += blockDim.x) top = fmaxf(top, row[j]);
  scratch[t] = top;
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (t < step) scratch[t] = fmaxf(scratch[t], scratch[t + step]);
  }
  __syncthreads();
  top = scratch[0];
  __syncthreads();
  float sum = 0.0f;
  for (int j = t; j < width; j += blockDim.x) sum += expf(row[j] - top);
  scratch[t] = sum;
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    __syncthreads();
    if (t < step) scratch[t] += scratch[t + step];
  }
  __syncthreads();
  float shift = top + logf(scratch[0]);
  for (int j = t; j < width; j += blockDim.x) row[j] -= shift;
}
