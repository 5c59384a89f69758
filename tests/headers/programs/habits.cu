// Habits of CUDA code that C++ leaves undefined, and that work with nvcc.
#include "check.h"

// Only the leader's `first` is ever set.
__global__ void take_tickets(int* counter, int* tickets) {
  int first;
  if (threadIdx.x == 0) first = atomicAdd(counter, 32);
  tickets[threadIdx.x] = __shfl_sync(~0u, first, 0) + threadIdx.x;
}

__device__ int forgets_to_return(int* out) { *out = 7; }

__global__ void call_it(int* out) {
  forgets_to_return(out);
  out[1] = 8;
}

__global__ void read_as_another_type(int* word, float* same_word) {
  *word = 1;
  *same_word = 2.0f;
  word[1] = *word;
}

__global__ void overflow(int* out, float large) {
  float huge = 1e20f;
  out[0] = (1u << warpSize) - 1;
  out[1] = huge;
  out[2] = static_cast<unsigned char>(large);
}

#define LOW_BITS(count) ((1u << (count)) - 1)

template <int width>
__device__ void shift_by_constant(int* out) {
  constexpr unsigned mask = (1u << width) - 1;
  out[0] = mask;
  out[1] = LOW_BITS(width);
  out[2] = 0xf0000000u >> width;
  out[3] = -8 >> width;
}

__global__ void shift_by_constants(int* out) {
  shift_by_constant<32>(out);
  shift_by_constant<2>(out + 4);
}

int main() {
  int *counter = managed<int>(), *out = managed<int>(32);
  take_tickets<<<1, 32>>>(counter, out);
  synchronize();
  EXPECT(*counter, 32);
  for (int lane = 0; lane < 32; lane++) EXPECT_AT(lane, out[lane], lane);

  call_it<<<1, 1>>>(out);
  synchronize();
  EXPECT(out[0], 7);
  EXPECT(out[1], 8);

  read_as_another_type<<<1, 1>>>(out, reinterpret_cast<float*>(out));
  synchronize();
  EXPECT(out[1], 0x40000000);

  overflow<<<1, 1>>>(out, 300.0f);
  synchronize();
  EXPECT(out[0], -1);
  EXPECT(out[1], 0x7fffffff);
  EXPECT(out[2], 300 % 256);

  shift_by_constants<<<1, 1>>>(out);
  synchronize();
  const int shifted[] = {-1, -1, 0, -1, 3, 3, 0x3c000000, -2};
  for (int i = 0; i < 8; i++) EXPECT_AT(i, out[i], shifted[i]);
  return finish();
}
