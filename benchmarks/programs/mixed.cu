// About 500 PTX instructions with some of everything that takes the compiler time: gathers, divergent
// branches and loops, library mathematics, shuffles, barriers and an atomic.
extern "C" __global__ void mixed(int n, const int* neighbours, const float* weights, const float* in,
                                 float* out, float* total) {
  __shared__ float partial[256];
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    float value = in[i];
#pragma unroll
    for (int j = 0; j < 10; j++) {
      int other = neighbours[j * n + i];
      if (other < 0) continue;
      float difference = in[other] - value;
      value += weights[j] * difference * expf(-difference * difference) / (1.0f + fabsf(difference));
    }
    while (fabsf(value) > 1.0f) value = logf(fabsf(value));
    out[i] = value;
    sum += value * value;
  }

  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(~0u, sum, offset);
  partial[threadIdx.x] = sum;
  __syncthreads();
  for (int half = 128; half >= 32; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) atomicAdd(total, sqrtf(partial[0]));
}
