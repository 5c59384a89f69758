// The group of all threads of a block.
#pragma once

#include "thread_group.h"

namespace cooperative_groups::__v1 {

// Programs reserve this for tiles of several warps. Here the tiles bring their own shared memory.
template <unsigned largest_block = 1024>
struct block_tile_memory {};

class thread_block : public thread_group {
 public:
  struct arrival_token {};

  static POBI_DEVICE void sync() { __syncthreads(); }
  static POBI_DEVICE unsigned thread_rank() { return detail::rank_in_block(); }
  static POBI_DEVICE unsigned num_threads() { return detail::threads_in_block(); }
  static POBI_DEVICE unsigned size() { return num_threads(); }
  static POBI_DEVICE dim3 group_index() { return blockIdx; }
  static POBI_DEVICE dim3 thread_index() { return threadIdx; }
  static POBI_DEVICE dim3 dim_threads() { return blockDim; }
  static POBI_DEVICE dim3 group_dim() { return blockDim; }

  // Every thread calls both halves, so the second can do the work of both.
  POBI_DEVICE arrival_token barrier_arrive() const { return {}; }
  POBI_DEVICE void barrier_wait(arrival_token&&) const { sync(); }

 private:
  POBI_DEVICE thread_block() : thread_group(kind::block) {}
  friend __device__ thread_block this_thread_block();
};

POBI_DEVICE thread_block this_thread_block() { return thread_block(); }

template <unsigned largest_block>
POBI_DEVICE thread_block this_thread_block(block_tile_memory<largest_block>&) {
  return this_thread_block();
}

}  // namespace cooperative_groups::__v1
