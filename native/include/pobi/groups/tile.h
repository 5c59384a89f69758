// thread_block_tile: consecutive threads of a block, whose number is a power of two known at compile time.
#pragma once

#include "thread_group.h"

namespace cooperative_groups::__v1 {
namespace detail {

template <unsigned Size, bool = (Size > 32)>
class tile;

// A warp or a part of one.
template <unsigned Size>
class tile<Size, false> : public thread_group {
 public:
  static POBI_DEVICE void sync() { __syncwarp(get_mask()); }
  static POBI_DEVICE unsigned get_mask() { return low_bits(Size) << first_lane(); }

  template <class _Tp>
  POBI_DEVICE _Tp shfl(_Tp value, int rank) const {
    return __pobi::move_words(value,
                              [=](unsigned word) { return __shfl_sync(get_mask(), word, rank, Size); });
  }

  template <class _Tp>
  POBI_DEVICE _Tp shfl_up(_Tp value, unsigned distance) const {
    return __pobi::move_words(
        value, [=](unsigned word) { return __shfl_up_sync(get_mask(), word, distance, Size); });
  }

  template <class _Tp>
  POBI_DEVICE _Tp shfl_down(_Tp value, unsigned distance) const {
    return __pobi::move_words(
        value, [=](unsigned word) { return __shfl_down_sync(get_mask(), word, distance, Size); });
  }

  template <class _Tp>
  POBI_DEVICE _Tp shfl_xor(_Tp value, unsigned flipped) const {
    return __pobi::move_words(
        value, [=](unsigned word) { return __shfl_xor_sync(get_mask(), word, flipped, Size); });
  }

  POBI_DEVICE int any(int predicate) const { return __any_sync(get_mask(), predicate); }
  POBI_DEVICE int all(int predicate) const { return __all_sync(get_mask(), predicate); }
  POBI_DEVICE unsigned ballot(int predicate) const { return ranks_of(__ballot_sync(get_mask(), predicate)); }

  template <class _Tp>
  POBI_DEVICE unsigned match_any(_Tp value) const {
    return ranks_of(__match_any_sync(get_mask(), value));
  }

  template <class _Tp>
  POBI_DEVICE unsigned match_all(_Tp value, int& all_equal) const {
    return ranks_of(__match_all_sync(get_mask(), value, &all_equal));
  }

 protected:
  POBI_DEVICE tile(unsigned meta_rank, unsigned meta_size)
      : thread_group(kind::lanes, get_mask(), Size, meta_rank, meta_size) {}

 private:
  static POBI_DEVICE unsigned first_lane() { return Size == 32 ? 0 : lane() / Size * Size; }
  static POBI_DEVICE unsigned ranks_of(unsigned lanes) { return (lanes & get_mask()) >> first_lane(); }
};

// Several warps.
template <unsigned Size>
class tile<Size, true> : public thread_group {
 public:
  static POBI_DEVICE void sync() { sync_warps(Size); }

  // Every thread must name the same rank.
  template <class _Tp>
  POBI_DEVICE _Tp shfl(_Tp value, unsigned rank) const {
    rank %= Size;
    return fold_warps(value, rank % 32, rank / 32, rank / 32 + 1, [](_Tp first, _Tp) { return first; });
  }

  POBI_DEVICE int any(int predicate) const {
    return fold_warps(__any_sync(~0u, predicate), 0, 0, Size / 32, [](int x, int y) { return x | y; });
  }

  POBI_DEVICE int all(int predicate) const { return !any(!predicate); }

  // Each warp offers the value of one lane. Combines, in order, those of warp `first` and of any others
  // before `end`.
  template <class _Tp, class Operation>
  static POBI_DEVICE _Tp fold_warps(_Tp value, unsigned source_lane, unsigned first, unsigned end,
                                    Operation&& operation) {
    static_assert(sizeof(_Tp) <= largest_exchange, "a tile of several warps exchanges at most 32 bytes");
    auto* values = scratch().values + rank_in_block() / Size * (Size / 32);
    if (lane() == source_lane)
      __builtin_memcpy(values[rank_in_block() % Size / 32], (const void*)&value, sizeof(_Tp));
    sync();
    _Tp result = value;
    __builtin_memcpy((void*)&result, values[first], sizeof(_Tp));
    for (unsigned warp = first + 1; warp < end; warp++) {
      __builtin_memcpy((void*)&value, values[warp], sizeof(_Tp));
      result = operation(result, value);
    }
    sync();
    return result;
  }

 protected:
  POBI_DEVICE tile(unsigned meta_rank, unsigned meta_size)
      : thread_group(kind::warps, ~0u, Size, meta_rank, meta_size) {}
};

}  // namespace detail

// The parent's type adds nothing, so a tile converts to the one that does not name it.
template <unsigned Size, class Parent = void>
class thread_block_tile : public thread_block_tile<Size, void> {
 public:
  POBI_DEVICE thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : thread_block_tile<Size, void>(meta_rank, meta_size) {}
};

template <unsigned Size>
class thread_block_tile<Size, void> : public detail::tile<Size> {
  static_assert(Size >= 1 && Size <= 1024 && (Size & (Size - 1)) == 0,
                "a tile's size is a power of two up to 1024");

 public:
  POBI_DEVICE thread_block_tile(unsigned meta_rank, unsigned meta_size)
      : detail::tile<Size>(meta_rank, meta_size) {}

  static POBI_DEVICE unsigned thread_rank() { return detail::rank_in_block() % Size; }
  static POBI_HOST_DEVICE constexpr unsigned num_threads() { return Size; }
  static POBI_HOST_DEVICE constexpr unsigned size() { return Size; }
  POBI_DEVICE unsigned meta_group_rank() const { return this->meta_rank_; }
  POBI_DEVICE unsigned meta_group_size() const { return this->meta_size_; }
};

POBI_DEVICE thread_block_tile<1> this_thread() {
  return {detail::rank_in_block(), detail::threads_in_block()};
}

}  // namespace cooperative_groups::__v1
