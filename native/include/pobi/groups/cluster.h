// The group of all threads of a cluster, from sm_90.
#pragma once

#include "primitives.h"

namespace cooperative_groups::__v1 {

// It is no thread_group, whose code must compile for devices without clusters.
class cluster_group {
 public:
  struct arrival_token {};

  static POBI_DEVICE arrival_token barrier_arrive() {
    __cluster_barrier_arrive();
    return {};
  }
  static POBI_DEVICE void barrier_wait(arrival_token&& = {}) { __cluster_barrier_wait(); }
  static POBI_DEVICE void sync() { barrier_wait(barrier_arrive()); }

  static POBI_DEVICE unsigned block_rank() { return __clusterRelativeBlockRank(); }
  static POBI_DEVICE unsigned num_blocks() { return __clusterSizeInBlocks(); }
  static POBI_DEVICE unsigned thread_rank() {
    return block_rank() * detail::threads_in_block() + detail::rank_in_block();
  }
  static POBI_DEVICE unsigned num_threads() { return num_blocks() * detail::threads_in_block(); }
  static POBI_DEVICE unsigned size() { return num_threads(); }
  static POBI_DEVICE dim3 block_index() { return __clusterRelativeBlockIdx(); }
  static POBI_DEVICE dim3 dim_blocks() { return __clusterDim(); }
  static POBI_DEVICE dim3 dim_threads() {
    return dim3(dim_blocks().x * blockDim.x, dim_blocks().y * blockDim.y, dim_blocks().z * blockDim.z);
  }

  static POBI_DEVICE unsigned query_shared_rank(const void* address) {
    return __cluster_query_shared_rank(address);
  }

  template <class _Tp>
  static POBI_DEVICE _Tp* map_shared_rank(_Tp* address, int rank) {
    return (_Tp*)__cluster_map_shared_rank((const void*)address, rank);
  }
};

POBI_DEVICE cluster_group this_cluster() { return {}; }

}  // namespace cooperative_groups::__v1
