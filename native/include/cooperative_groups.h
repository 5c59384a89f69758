// Cooperative groups: blocks, grids, tiles and coalesced groups, and the ways to partition them.
#pragma once

#ifdef __CUDA__
#include "cuda_runtime.h"
#include "pobi/groups/block.h"
#include "pobi/groups/cluster.h"
#include "pobi/groups/grid.h"
#include "pobi/groups/partition.h"
#include "pobi/groups/tile.h"
#include "pobi/groups/warp_group.h"

namespace cooperative_groups::__v1 {

template <class Group>
POBI_DEVICE void sync(const Group& group) {
  group.sync();
}

template <class Group>
POBI_DEVICE auto thread_rank(const Group& group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}

template <class Group>
POBI_DEVICE auto group_size(const Group& group) -> decltype(group.size()) {
  return group.size();
}

template <class Group, class Function, class... Arguments>
POBI_DEVICE void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

template <class Group, class Function, class... Arguments>
POBI_DEVICE auto invoke_one_broadcast(const Group& group, Function&& function, Arguments&&... arguments)
    -> decltype(detail::copy_of(function(static_cast<Arguments&&>(arguments)...))) {
  decltype(detail::copy_of(function(static_cast<Arguments&&>(arguments)...))) result{};
  if (group.thread_rank() == 0) result = function(static_cast<Arguments&&>(arguments)...);
  return group.shfl(result, 0);
}

}  // namespace cooperative_groups::__v1
#endif
