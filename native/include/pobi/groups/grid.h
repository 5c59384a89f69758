// The group of all threads of a launch. Only a cooperative launch can synchronise it.
#pragma once

#include "thread_group.h"

namespace cooperative_groups::__v1 {

class grid_group : public thread_group {
 public:
  typedef unsigned arrival_token;

  POBI_DEVICE bool is_valid() const { return detail::grid_workspace() != nullptr; }
  POBI_DEVICE arrival_token barrier_arrive() const { return detail::arrive_at_grid(); }
  POBI_DEVICE void barrier_wait(arrival_token&& token) const { detail::wait_for_grid(token); }
  POBI_DEVICE void sync() const { barrier_wait(barrier_arrive()); }

  static POBI_DEVICE unsigned long long num_blocks() { return detail::blocks_in_grid(); }
  static POBI_DEVICE unsigned long long block_rank() { return detail::rank_of_block(); }
  static POBI_DEVICE unsigned long long num_threads() { return num_blocks() * detail::threads_in_block(); }
  static POBI_DEVICE unsigned long long size() { return num_threads(); }
  static POBI_DEVICE unsigned long long thread_rank() {
    return block_rank() * detail::threads_in_block() + detail::rank_in_block();
  }
  static POBI_DEVICE dim3 dim_blocks() { return gridDim; }
  static POBI_DEVICE dim3 group_dim() { return gridDim; }
  static POBI_DEVICE dim3 block_index() { return blockIdx; }
  static POBI_DEVICE dim3 dim_threads() {
    return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
  }
  static POBI_DEVICE dim3 thread_index() {
    return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z);
  }

 private:
  POBI_DEVICE grid_group() : thread_group(kind::grid) {}
  friend __device__ grid_group this_grid();
};

POBI_DEVICE grid_group this_grid() { return grid_group(); }

}  // namespace cooperative_groups::__v1
