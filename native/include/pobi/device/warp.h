// Votes, shuffles, matches and reductions among the lanes of a warp.
#pragma once

#include "bits.h"

POBI_DEVICE unsigned __activemask() { return __nvvm_activemask(); }
POBI_DEVICE int __all_sync(unsigned mask, int predicate) { return __nvvm_vote_all_sync(mask, predicate); }
POBI_DEVICE int __any_sync(unsigned mask, int predicate) { return __nvvm_vote_any_sync(mask, predicate); }
POBI_DEVICE int __uni_sync(unsigned mask, int predicate) { return __nvvm_vote_uni_sync(mask, predicate); }
POBI_DEVICE unsigned __ballot_sync(unsigned mask, int predicate) {
  return __nvvm_vote_ballot_sync(mask, predicate);
}

// shfl's last operand holds the bits that select a segment, above the last lane that may be read within one.
#define POBI_SHUFFLE(_Tp, name, mode, Lane, bound)                                 \
  POBI_DEVICE _Tp name(unsigned mask, _Tp value, Lane lane, int width = 32) {      \
    int segments = (32 - width) << 8 | bound;                                      \
    return __pobi::move_words(value, [=](unsigned word) __attribute__((nodebug)) { \
      return __nvvm_shfl_sync_##mode##_i32(mask, word, lane, segments);            \
    });                                                                            \
  }

#define POBI_WARP_FUNCTIONS(_Tp, Bits, bits)                                                   \
  POBI_SHUFFLE(_Tp, __shfl_sync, idx, int, 31)                                                 \
  POBI_SHUFFLE(_Tp, __shfl_up_sync, up, unsigned, 0)                                           \
  POBI_SHUFFLE(_Tp, __shfl_down_sync, down, unsigned, 31)                                      \
  POBI_SHUFFLE(_Tp, __shfl_xor_sync, bfly, int, 31)                                            \
  POBI_DEVICE unsigned __match_any_sync(unsigned mask, _Tp value) {                            \
    return __nvvm_match_any_sync_i##bits(mask, __builtin_bit_cast(Bits, value));               \
  }                                                                                            \
  POBI_DEVICE unsigned __match_all_sync(unsigned mask, _Tp value, int* all_equal) {            \
    return __nvvm_match_all_sync_i##bits##p(mask, __builtin_bit_cast(Bits, value), all_equal); \
  }

POBI_WARP_FUNCTIONS(int, unsigned, 32)
POBI_WARP_FUNCTIONS(unsigned, unsigned, 32)
POBI_WARP_FUNCTIONS(float, unsigned, 32)
POBI_WARP_FUNCTIONS(long, long long, 64)
POBI_WARP_FUNCTIONS(unsigned long, long long, 64)
POBI_WARP_FUNCTIONS(long long, long long, 64)
POBI_WARP_FUNCTIONS(unsigned long long, long long, 64)
POBI_WARP_FUNCTIONS(double, long long, 64)

#undef POBI_SHUFFLE
#undef POBI_WARP_FUNCTIONS

// From sm_80.
#define POBI_REDUCTION(_Tp, name, operation)                         \
  POBI_DEVICE _Tp __reduce_##name##_sync(unsigned mask, _Tp value) { \
    return __nvvm_redux_sync_##operation(value, mask);               \
  }

POBI_REDUCTION(int, add, add)
POBI_REDUCTION(int, min, min)
POBI_REDUCTION(int, max, max)
POBI_REDUCTION(unsigned, add, add)
POBI_REDUCTION(unsigned, min, umin)
POBI_REDUCTION(unsigned, max, umax)
POBI_REDUCTION(unsigned, and, and)
POBI_REDUCTION(unsigned, or, or)
POBI_REDUCTION(unsigned, xor, xor)

#undef POBI_REDUCTION
