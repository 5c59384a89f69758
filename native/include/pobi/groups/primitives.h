// What the groups are built from: ranks, and the barriers that the hardware lacks.
#pragma once

#include "../../cuda_runtime.h"

// libcu++ declares thread_block in this inner namespace, and not as an inline one.
namespace cooperative_groups {
namespace __v1 {}
using namespace __v1;
}  // namespace cooperative_groups

namespace cooperative_groups::__v1 {
namespace detail {

// Only for decltype: the type of a copy.
template <class _Tp>
__device__ _Tp copy_of(_Tp value);

POBI_DEVICE unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
POBI_DEVICE unsigned threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
POBI_DEVICE unsigned long long rank_of_block() {
  return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}
POBI_DEVICE unsigned long long blocks_in_grid() {
  return (unsigned long long)gridDim.x * gridDim.y * gridDim.z;
}

POBI_DEVICE unsigned lane() { return __nvvm_read_ptx_sreg_laneid(); }
POBI_DEVICE unsigned low_bits(unsigned count) { return count < 32 ? (1u << count) - 1 : ~0u; }
POBI_DEVICE unsigned rank_among(unsigned lanes) { return __popc(lanes & __nvvm_read_ptx_sreg_lanemask_lt()); }

// A barrier in one word of memory: the top bit is its phase, and the rest counts arrivals.
constexpr unsigned phase_bit = 0x80000000u;

// Returns the phase to wait out.
POBI_DEVICE unsigned arrive_at(unsigned* barrier, unsigned expected) {
  unsigned before = atomicAdd(barrier, 1);
  if ((before & ~phase_bit) == expected - 1) atomicAdd(barrier, phase_bit - expected);
  return before & phase_bit;
}

POBI_DEVICE void wait_at(const volatile unsigned* barrier, unsigned phase) {
  while ((*barrier & phase_bit) == phase) {
  }
}

// The shared memory through which the warps of a large tile meet. Only kernels that use such tiles have it.
constexpr unsigned largest_exchange = 32;
struct tile_scratch {
  unsigned barriers[32];
  unsigned char values[32][largest_exchange] __align__(16);  // one for each warp
};

POBI_DEVICE tile_scratch& scratch() {
  __shared__ tile_scratch memory;
  return memory;
}

// The whole block calls this. Shared memory starts with any contents.
POBI_DEVICE void reset_tile_barriers() {
  __syncthreads();
  if (rank_in_block() < 32) scratch().barriers[rank_in_block()] = 0;
  __syncthreads();
}

// The tiles of all sizes form a binary tree, and each has the barrier with its number in that tree.
POBI_DEVICE void sync_warps(unsigned tile_size) {
  __syncwarp();
  if (lane() == 0) {
    unsigned* barrier = &scratch().barriers[(1024 + rank_in_block()) / tile_size];
    __threadfence_block();
    wait_at(barrier, arrive_at(barrier, tile_size / 32));
    __threadfence_block();
  }
  __syncwarp();
}

// A cooperative launch passes a workspace in two environment registers. Its second word is the grid's
// barrier.
POBI_DEVICE unsigned* grid_workspace() {
  unsigned high, low;
  asm("mov.u32 %0, %%envreg1;" : "=r"(high));
  asm("mov.u32 %0, %%envreg2;" : "=r"(low));
  return (unsigned*)((unsigned long long)high << 32 | low);
}

POBI_DEVICE unsigned arrive_at_grid() {
  if (!grid_workspace()) __trap();
  __syncthreads();
  if (rank_in_block() != 0) return 0;
  __threadfence();
  return arrive_at(grid_workspace() + 1, blocks_in_grid());
}

POBI_DEVICE void wait_for_grid(unsigned phase) {
  if (rank_in_block() == 0) {
    wait_at(grid_workspace() + 1, phase);
    __threadfence();
  }
  __syncthreads();
}

}  // namespace detail
}  // namespace cooperative_groups::__v1
