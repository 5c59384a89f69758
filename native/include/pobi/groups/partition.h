// Cutting a group into smaller ones. Every thread of the parent takes part.
#pragma once

#include "block.h"
#include "tile.h"
#include "warp_group.h"

namespace cooperative_groups::__v1 {
namespace detail {

POBI_DEVICE unsigned count_parts(unsigned threads, unsigned part_size) {
  return (threads + part_size - 1) / part_size;
}

template <unsigned Size>
POBI_DEVICE void prepare_tiles(const thread_block&) {
  if (Size > 32) reset_tile_barriers();
}

template <unsigned Size, unsigned ParentSize>
POBI_DEVICE void prepare_tiles(const thread_block_tile<ParentSize>&) {
  static_assert(Size <= ParentSize, "a tile cannot be larger than its parent");
}

}  // namespace detail

template <unsigned Size, class Parent>
POBI_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  detail::prepare_tiles<Size>(parent);
  return {parent.thread_rank() / Size, detail::count_parts(parent.size(), Size)};
}

// A size chosen at run time is a power of two up to 32.
POBI_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1))) __trap();
  return coalesced_group(parent.lanes_of_part(size), parent.thread_rank() / size,
                         detail::count_parts(parent.size(), size));
}

POBI_DEVICE coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1))) __trap();
  return coalesced_group(parent.lanes_of_part(size), parent.thread_rank() / size,
                         detail::count_parts(parent.size(), size));
}

// The parts are ranked by their first threads.
template <class Group, class Label>
POBI_DEVICE coalesced_group labeled_partition(const Group& parent, Label label) {
  unsigned lanes = __match_any_sync(parent.get_mask(), label);
  unsigned leaders = __ballot_sync(parent.get_mask(), detail::rank_among(lanes) == 0) & parent.get_mask();
  return coalesced_group(lanes, __popc(leaders & detail::low_bits(__ffs(lanes) - 1)), __popc(leaders));
}

template <class Group, class Pointee>
POBI_DEVICE coalesced_group labeled_partition(const Group& parent, Pointee* label) {
  return labeled_partition(parent, (unsigned long long)label);
}

template <class Group>
POBI_DEVICE coalesced_group binary_partition(const Group& parent, bool predicate) {
  unsigned chosen = __ballot_sync(parent.get_mask(), predicate) & parent.get_mask();
  unsigned others = parent.get_mask() & ~chosen;
  if (!chosen || !others) return coalesced_group(parent.get_mask());
  return coalesced_group(predicate ? chosen : others, predicate, 2);
}

}  // namespace cooperative_groups::__v1
