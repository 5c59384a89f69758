// SPDX-License-Identifier: Apache-2.0
// pobi-family: reduction
// pobi-launch: <<<3, 64>>>([170] -1..1, [1] 0, 170)

__global__ void count_nonzero(const int* x, unsigned* count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned votes = __ballot_sync(0xffffffff, i < n && x[i] != 0);
  if (threadIdx.x % 32 == 0) atomicAdd(count, __popc(votes));
}
