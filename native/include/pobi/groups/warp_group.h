// coalesced_group: any set of lanes of one warp, ranked in the order of their lanes.
#pragma once

#include "thread_group.h"

namespace cooperative_groups::__v1 {

class coalesced_group : public thread_group {
 public:
  POBI_DEVICE explicit coalesced_group(unsigned lanes, unsigned meta_rank = 0, unsigned meta_size = 1)
      : thread_group(kind::lanes, lanes, 0, meta_rank, meta_size) {}

  POBI_DEVICE void sync() const { __syncwarp(lanes_); }
  POBI_DEVICE unsigned thread_rank() const { return detail::rank_among(lanes_); }
  POBI_DEVICE unsigned num_threads() const { return __popc(lanes_); }
  POBI_DEVICE unsigned size() const { return num_threads(); }
  POBI_DEVICE unsigned meta_group_rank() const { return meta_rank_; }
  POBI_DEVICE unsigned meta_group_size() const { return meta_size_; }
  POBI_DEVICE unsigned get_mask() const { return lanes_; }

  template <class _Tp>
  POBI_DEVICE _Tp shfl(_Tp value, unsigned rank) const {
    unsigned source = lane_of(rank % size());
    return __pobi::move_words(value, [&](unsigned word) { return __shfl_sync(lanes_, word, source); });
  }

  // A thread with no partner that far away keeps its own value.
  template <class _Tp>
  POBI_DEVICE _Tp shfl_up(_Tp value, unsigned distance) const {
    return shfl(value, distance <= thread_rank() ? thread_rank() - distance : thread_rank());
  }

  template <class _Tp>
  POBI_DEVICE _Tp shfl_down(_Tp value, unsigned distance) const {
    return shfl(value, distance < size() - thread_rank() ? thread_rank() + distance : thread_rank());
  }

  POBI_DEVICE int any(int predicate) const { return __any_sync(lanes_, predicate); }
  POBI_DEVICE int all(int predicate) const { return __all_sync(lanes_, predicate); }
  POBI_DEVICE unsigned ballot(int predicate) const { return ranks_of(__ballot_sync(lanes_, predicate)); }

  template <class _Tp>
  POBI_DEVICE unsigned match_any(_Tp value) const {
    return ranks_of(__match_any_sync(lanes_, value));
  }

  template <class _Tp>
  POBI_DEVICE unsigned match_all(_Tp value, int& all_equal) const {
    return ranks_of(__match_all_sync(lanes_, value, &all_equal));
  }

 private:
  // Turns a mask with a bit for each lane into one with a bit for each rank.
  POBI_DEVICE unsigned ranks_of(unsigned chosen) const {
    if (lanes_ == ~0u) return chosen;
    unsigned ranks = 0;
    for (chosen &= lanes_; chosen; chosen &= chosen - 1) {
      unsigned lower_lanes = (chosen & -chosen) - 1;
      ranks |= 1u << __popc(lanes_ & lower_lanes);
    }
    return ranks;
  }

  friend __device__ coalesced_group tiled_partition(const coalesced_group& parent, unsigned size);
};

POBI_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

}  // namespace cooperative_groups::__v1
