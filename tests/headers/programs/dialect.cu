// Spellings that nvcc accepts and clang alone does not.
#include "check.h"

#define READ_LANE(lane) asm("mov.u32 %0, %laneid;" : "=r"(lane))

struct Constructed {
  int value;
  __device__ Constructed() : value(-1) {}
};

template <int size>
__global__ void reverse(int* out) {
  __shared__ Constructed items[size];
  __device__ __shared__ int offset;
  extern __shared__ int sized[64];
  int lane, thread;
  READ_LANE(lane);
  asm("mov.u32 %0, %tid.x; add.u32 %0, %0, 0;" : "=r"(thread));
#pragma unroll
  offset = 100;
  auto store = [=](int value) { items[thread].value = value; };
  store(lane);
  __syncthreads();
  out[thread] = items[size - 1 - thread].value + offset;
}

int main() {
  int* out = managed<int>(128);
  // clang-format off
  reverse<64> << <1, 64 >> > (out);
  // clang-format on
  reverse<64><<<{1, 1}, {64, 1}>>>(out + 64);
  synchronize();
  for (int i = 0; i < 128; i++) EXPECT_AT(i, out[i], 100 + (127 - i) % 32);
  return finish();
}
