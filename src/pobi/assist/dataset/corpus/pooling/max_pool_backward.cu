// SPDX-License-Identifier: Apache-2.0
// pobi-family: pooling
// pobi-launch: <<<2, 64>>>([3 * 30], [3 * 30] 0..59, [3 * 60] 0, 30, 60, 90)

// Windows may overlap, so one input can get several gradients.
__global__ void max_pool_backward(const float* dy, const int* places, float* dx, int out_area, int area,
                                  int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&dx[i / out_area * area + places[i]], dy[i]);
}
