// Barriers at which arriving and waiting are separate, and the copies that are staged through them.
#include <cooperative_groups.h>
#include <cuda_awbarrier.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "check.h"

namespace cg = cooperative_groups;

// Each kernel reverses every tile of its input, so that each thread reads what another warp stored.
constexpr int threads = 64, tiles = 3;

__device__ void store_reversed(int* out, const int* staged, int tile) {
  out[tile * threads + threadIdx.x] = staged[threads - 1 - threadIdx.x];
}

__device__ void arrive_and_wait(__mbarrier_t* barrier) {
  __mbarrier_token_t token = __mbarrier_arrive(barrier);
  while (!__mbarrier_test_wait(barrier, token)) {
  }
}

__global__ void with_primitives(int* out, const int* in) {
  __shared__ int staged[threads];
  __shared__ __mbarrier_t barrier;
  if (threadIdx.x == 0) __mbarrier_init(&barrier, threads);
  __syncthreads();
  for (int tile = 0; tile < tiles; tile++) {
    __pipeline_memcpy_async(staged + threadIdx.x, in + tile * threads + threadIdx.x, sizeof(int));
    __pipeline_arrive_on(&barrier);
    arrive_and_wait(&barrier);
    store_reversed(out, staged, tile);
    arrive_and_wait(&barrier);
  }
}

__global__ void with_a_barrier(int* out, const int* in) {
  __shared__ int staged[threads];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, threads);
  __syncthreads();
  for (int tile = 0; tile < tiles; tile++) {
    cuda::memcpy_async(cg::this_thread_block(), staged, in + tile * threads, sizeof(staged), barrier);
    barrier.arrive_and_wait();
    store_reversed(out, staged, tile);
    barrier.wait(barrier.arrive());
  }
}

__global__ void with_a_pipeline(int* out, const int* in) {
  __shared__ int staged[2][threads];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int tile = 0, fetched = 0; tile < tiles; tile++) {
    for (; fetched < tiles && fetched < tile + 2; fetched++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, staged[fetched % 2], in + fetched * threads, sizeof(staged[0]), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    store_reversed(out, staged[tile % 2], tile);
    pipeline.consumer_release();
  }
}

int main() {
  int* in = managed<int>(threads * tiles);
  for (int i = 0; i < threads * tiles; i++) in[i] = 1000 + i;
  for (auto kernel : {with_primitives, with_a_barrier, with_a_pipeline}) {
    int* out = managed<int>(threads * tiles);
    kernel<<<1, threads>>>(out, in);
    synchronize();
    for (int i = 0; i < threads * tiles; i++) EXPECT_AT(i, out[i], in[i ^ (threads - 1)]);
  }
  return finish();
}
