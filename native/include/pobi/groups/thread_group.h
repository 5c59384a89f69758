// thread_group, which can hold any group.
#pragma once

#include "primitives.h"

namespace cooperative_groups::__v1 {

// Other groups derive from this and are sliced to it, so it has all of their state. Where a group's kind is
// known at compile time, the switches fold away.
class thread_group {
 public:
  POBI_DEVICE unsigned long long num_threads() const {
    switch (kind_) {
      case kind::lanes: return __popc(lanes_);
      case kind::warps: return tile_size_;
      case kind::block: return detail::threads_in_block();
      default: return detail::blocks_in_grid() * detail::threads_in_block();
    }
  }

  POBI_DEVICE unsigned long long thread_rank() const {
    switch (kind_) {
      case kind::lanes: return detail::rank_among(lanes_);
      case kind::warps: return detail::rank_in_block() % tile_size_;
      case kind::block: return detail::rank_in_block();
      default: return detail::rank_of_block() * detail::threads_in_block() + detail::rank_in_block();
    }
  }

  POBI_DEVICE void sync() const {
    switch (kind_) {
      case kind::lanes: return __syncwarp(lanes_);
      case kind::warps: return detail::sync_warps(tile_size_);
      case kind::block: return __syncthreads();
      default: return detail::wait_for_grid(detail::arrive_at_grid());
    }
  }

  POBI_DEVICE unsigned long long size() const { return num_threads(); }

 protected:
  enum class kind { lanes, warps, block, grid };

  POBI_DEVICE explicit thread_group(kind which, unsigned lanes = ~0u, unsigned tile_size = 0,
                                    unsigned meta_rank = 0, unsigned meta_size = 1)
      : kind_(which), lanes_(lanes), tile_size_(tile_size), meta_rank_(meta_rank), meta_size_(meta_size) {}

  // The lanes of the calling thread's part, when this group is cut into consecutive parts of up to 32
  // threads.
  POBI_DEVICE unsigned lanes_of_part(unsigned part_size) const {
    if (kind_ != kind::lanes) {
      unsigned in_warp = detail::low_bits(detail::threads_in_block() - detail::rank_in_block() / 32 * 32);
      return in_warp & detail::low_bits(part_size) << detail::lane() / part_size * part_size;
    }
    unsigned first = thread_rank() / part_size * part_size;
    unsigned before_next =
        first + part_size < num_threads() ? detail::low_bits(lane_of(first + part_size)) : ~0u;
    return lanes_ & before_next & ~detail::low_bits(lane_of(first));
  }

  POBI_DEVICE unsigned lane_of(unsigned rank) const {
    return lanes_ == ~0u ? rank : __fns(lanes_, 0, rank + 1);
  }

  friend __device__ thread_group tiled_partition(const thread_group& parent, unsigned size);

  kind kind_;
  unsigned lanes_;  // of the calling thread's warp
  unsigned tile_size_;
  unsigned meta_rank_, meta_size_;  // its place among the groups that its parent was cut into
};

}  // namespace cooperative_groups::__v1
