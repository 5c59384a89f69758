// The intrinsics for clusters of blocks, from sm_90.
#pragma once

#include "../../vector_types.h"

#define POBI_DIMENSIONS(name, special_register)                 \
  POBI_DEVICE dim3 name() {                                     \
    return dim3(__nvvm_read_ptx_sreg_##special_register##_x(),  \
                __nvvm_read_ptx_sreg_##special_register##_y(),  \
                __nvvm_read_ptx_sreg_##special_register##_z()); \
  }

POBI_DIMENSIONS(__clusterDim, cluster_nctaid)
POBI_DIMENSIONS(__clusterRelativeBlockIdx, cluster_ctaid)
POBI_DIMENSIONS(__clusterGridDimInClusters, nclusterid)
POBI_DIMENSIONS(__clusterIdx, clusterid)

#undef POBI_DIMENSIONS

POBI_DEVICE unsigned __clusterDimIsSpecified() { return __nvvm_is_explicit_cluster(); }
POBI_DEVICE unsigned __clusterRelativeBlockRank() { return __nvvm_read_ptx_sreg_cluster_ctarank(); }
POBI_DEVICE unsigned __clusterSizeInBlocks() { return __nvvm_read_ptx_sreg_cluster_nctarank(); }

POBI_DEVICE void __cluster_barrier_arrive() { __nvvm_barrier_cluster_arrive(); }
POBI_DEVICE void __cluster_barrier_arrive_relaxed() { __nvvm_barrier_cluster_arrive_relaxed(); }
POBI_DEVICE void __cluster_barrier_wait() { __nvvm_barrier_cluster_wait(); }
POBI_DEVICE void __threadfence_cluster() { __nvvm_fence_sc_cluster(); }

POBI_DEVICE unsigned __isCtaShared(const void* pointer) { return __nvvm_isspacep_shared(pointer); }
POBI_DEVICE unsigned __isClusterShared(const void* pointer) {
  return __nvvm_isspacep_shared_cluster(pointer);
}
POBI_DEVICE void* __cluster_map_shared_rank(const void* pointer, unsigned rank) {
  return __nvvm_mapa((void*)pointer, rank);
}
POBI_DEVICE unsigned __cluster_query_shared_rank(const void* pointer) {
  return __nvvm_getctarank((void*)pointer);
}
