// The __pipeline functions. A copy may complete at any time before the wait for it; here it completes at
// once.
#pragma once

#include "cuda_awbarrier_primitives.h"

#ifdef __CUDA__

// `bytes` is 4, 8 or 16, and both addresses are aligned to it. The last `zeros` bytes are cleared and not
// read.
POBI_DEVICE void __pipeline_memcpy_async(void* __restrict__ shared, const void* __restrict__ global,
                                         size_t bytes, size_t zeros = 0) {
  if (zeros) {
    memcpy(shared, global, bytes - zeros);
    memset((char*)shared + bytes - zeros, 0, zeros);
  } else if (bytes == 16) {
    __builtin_memcpy((uint4*)shared, (const uint4*)global, 16);
  } else if (bytes == 8) {
    __builtin_memcpy((uint2*)shared, (const uint2*)global, 8);
  } else {
    __builtin_memcpy((unsigned*)shared, (const unsigned*)global, 4);
  }
}

POBI_DEVICE void __pipeline_commit() {}
POBI_DEVICE void __pipeline_wait_prior(size_t) {}

// It would hold the barrier's phase open until this thread's copies are complete, which they are.
POBI_DEVICE void __pipeline_arrive_on(__mbarrier_t*) {}

#endif
