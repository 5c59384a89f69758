// SPDX-License-Identifier: Apache-2.0
// pobi-family: sorting
// pobi-launch: <<<2, SIZE>>>([2 * SIZE] -99..99)
// pobi-variant: -DDTYPE=int

#define DTYPE float
#define SIZE 64

// Each block sorts its part in place.
__global__ void bitonic_sort(DTYPE* x) {
  __shared__ DTYPE keys[SIZE];
  unsigned t = threadIdx.x;
  keys[t] = x[blockIdx.x * SIZE + t];
  for (unsigned run = 2; run <= SIZE; run *= 2) {
    for (unsigned gap = run / 2; gap > 0; gap /= 2) {
      __syncthreads();
      unsigned other = t ^ gap;
      if (other > t && (keys[t] > keys[other]) == ((t & run) == 0)) {
        DTYPE kept = keys[t];
        keys[t] = keys[other];
        keys[other] = kept;
      }
    }
  }
  __syncthreads();
  x[blockIdx.x * SIZE + t] = keys[t];
}
