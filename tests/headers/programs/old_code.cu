// What CUDA 13 no longer has, so only pobi can build this.
#include <cuda.h>
#include <cuda_awbarrier.h>

#include "check.h"

__global__ void warp(int4* out) {
  int lane = threadIdx.x;
  out[lane] = make_int4(__shfl(lane * 3, 5), __shfl_down(short(lane), 2, 8), __ballot(lane % 4 == 0),
                        __any(lane == 9) + __all(lane));
}

// Before sm_80 this barrier is a word of shared memory.
__global__ void rotate(int* out) {
  __shared__ __mbarrier_t barrier;
  __shared__ int values[3][64];
  if (threadIdx.x == 0) __mbarrier_init(&barrier, 64);
  __syncthreads();
  int value = threadIdx.x;
  for (auto& round : values) {
    round[threadIdx.x] = value;
    __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) {
    }
    value = round[(threadIdx.x + 33) % 64];
  }
  out[threadIdx.x] = value;
}

int main() {
  int4* lanes = managed<int4>(32);
  int* rotated = managed<int>(64);
  SUCCEEDS(cudaMemAdvise(lanes, 32, cudaMemAdviseSetReadMostly, 0));
  SUCCEEDS(cudaMemPrefetchAsync(lanes, 32, cudaCpuDeviceId));
  warp<<<1, 32>>>(lanes);
  rotate<<<1, 64>>>(rotated);
  SUCCEEDS(cudaThreadSynchronize());
  for (int lane = 0; lane < 32; lane++) {
    EXPECT_AT(lane, lanes[lane].x, 15);
    EXPECT_AT(lane, lanes[lane].y, lane % 8 < 6 ? lane + 2 : lane);
    EXPECT_AT(lane, lanes[lane].z, 0x11111111);
    EXPECT_AT(lane, lanes[lane].w, 1);
  }
  for (int i = 0; i < 64; i++) EXPECT_AT(i, rotated[i], (i + 3 * 33) % 64);

  cudaDeviceProp device;
  int rate = -1;
  SUCCEEDS(cudaGetDeviceProperties(&device, 0));
  SUCCEEDS(cudaDeviceGetAttribute(&rate, cudaDevAttrClockRate, 0));
  EXPECT(device.clockRate, rate);
  EXPECT(device.computeMode, cudaComputeModeDefault);

  CUcontext old_form, new_form;
  EXPECT(cuCtxCreate(&old_form, 0, 0), CUDA_SUCCESS);
  EXPECT(cuCtxCreate(&new_form, nullptr, 0, 0), CUDA_SUCCESS);
  return finish();
}
