// The rules cannot port its calls of cuBLAS to SYCL.
#include <cublas_v2.h>
#include <stdio.h>

__global__ void count(float* x) { x[threadIdx.x] = threadIdx.x; }

int main() {
  float* x;
  cudaMallocManaged(&x, 64 * sizeof(float));
  count<<<1, 64>>>(x);
  cudaDeviceSynchronize();
  float total = 0;
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSasum(handle, 64, x, 1, &total);
  cublasDestroy(handle);
  printf("The total is %g.\n", total);
}
