#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>

#include "scale.h"

int main() {
  int* values;
  cudaMallocManaged(&values, 2 * sizeof(int));
  values[0] = 2;
  values[1] = 7;
  int calls = scale_on_device(values, 2, 6);
  int version = 0;
  cuDriverGetVersion(&version);
  std::printf("%d %d after %d call, on CUDA %d\n", values[0], values[1], calls, version / 1000);
}
