// HIP lacks an intrinsic in each of these kernels.
#include <stdio.h>

#include <initializer_list>

__global__ void add_bytes(int n, const unsigned* a, const unsigned* b, unsigned* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = __vadd4(a[i], b[i]);
}

__global__ void scale(int n, float factor, const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = __fmul_rz(factor, in[i]);
}

int main() {
  const int n = 100000;
  unsigned *a, *b, *sums;
  float *x, *y;
  for (unsigned** each : {&a, &b, &sums}) cudaMallocManaged(each, n * sizeof(unsigned));
  for (float** each : {&x, &y}) cudaMallocManaged(each, n * sizeof(float));
  for (int i = 0; i < n; ++i) a[i] = i * 2654435761u, b[i] = i * 40503u, x[i] = i * 0.25f;
  add_bytes<<<(n + 255) / 256, 256>>>(n, a, b, sums);
  scale<<<(n + 255) / 256, 256>>>(n, 1.5f, x, y);
  cudaDeviceSynchronize();
  printf("%u %g\n", sums[n - 1], y[n - 1]);
}
