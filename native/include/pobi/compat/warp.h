// The warp functions from before CUDA 9, which act on whichever lanes are running together.
#pragma once

#include "../device/warp.h"

POBI_DEVICE int __all(int predicate) { return __all_sync(__activemask(), predicate); }
POBI_DEVICE int __any(int predicate) { return __any_sync(__activemask(), predicate); }
POBI_DEVICE unsigned __ballot(int predicate) { return __ballot_sync(__activemask(), predicate); }

#define POBI_UNMASKED_SHUFFLE(name, Lane)                                                                \
  template <class _Tp>                                                                                   \
  POBI_DEVICE auto name(_Tp value, Lane lane, int width = 32) -> decltype(name##_sync(0, value, lane)) { \
    return name##_sync(__activemask(), value, lane, width);                                              \
  }

POBI_UNMASKED_SHUFFLE(__shfl, int)
POBI_UNMASKED_SHUFFLE(__shfl_up, unsigned)
POBI_UNMASKED_SHUFFLE(__shfl_down, unsigned)
POBI_UNMASKED_SHUFFLE(__shfl_xor, int)

#undef POBI_UNMASKED_SHUFFLE
