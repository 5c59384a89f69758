// The __mbarrier functions: PTX's mbarrier from sm_80, and a word of shared memory before it.
#pragma once

#include "cuda_runtime.h"

typedef __UINT64_TYPE__ __mbarrier_t;
typedef __UINT64_TYPE__ __mbarrier_token_t;

POBI_HOST_DEVICE unsigned __mbarrier_maximum_count() { return (1u << 20) - 1; }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

#define POBI_BARRIER "r"((unsigned)__cvta_generic_to_shared(barrier))

POBI_DEVICE void __mbarrier_init(__mbarrier_t* barrier, unsigned expected) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::POBI_BARRIER, "r"(expected) : "memory");
}

POBI_DEVICE void __mbarrier_inval(__mbarrier_t* barrier) {
  asm volatile("mbarrier.inval.shared.b64 [%0];" ::POBI_BARRIER : "memory");
}

POBI_DEVICE __mbarrier_token_t __mbarrier_arrive(__mbarrier_t* barrier) {
  __mbarrier_token_t token;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : POBI_BARRIER : "memory");
  return token;
}

POBI_DEVICE __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* barrier) {
  __mbarrier_token_t token;
  asm volatile("mbarrier.arrive_drop.shared.b64 %0, [%1];" : "=l"(token) : POBI_BARRIER : "memory");
  return token;
}

POBI_DEVICE bool __mbarrier_test_wait(__mbarrier_t* barrier, __mbarrier_token_t token) {
  unsigned complete;
  asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(complete)
               : POBI_BARRIER, "l"(token)
               : "memory");
  return complete;
}

POBI_DEVICE bool __mbarrier_test_wait_parity(__mbarrier_t* barrier, bool parity) {
  unsigned complete;
  asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(complete)
               : POBI_BARRIER, "r"(unsigned(parity))
               : "memory");
  return complete;
}

#undef POBI_BARRIER

#elif defined(__CUDA__)

// The top bit is the phase's parity. Below it are the arrivals that a phase needs, from bit 32, and those
// still due.
namespace __pobi {
POBI_DEVICE __mbarrier_token_t arrive(__mbarrier_t* barrier, unsigned long long dropped) {
  unsigned long long* word = (unsigned long long*)barrier;
  unsigned long long step = dropped << 32 | 1;
  __threadfence_block();
  unsigned long long after = atomicAdd(word, -step) - step;
  if (unsigned(after) == 0) atomicAdd(word, 1ull << 63 | (after >> 32 & __mbarrier_maximum_count()));
  return after;
}
}  // namespace __pobi

POBI_DEVICE void __mbarrier_init(__mbarrier_t* barrier, unsigned expected) {
  *barrier = __mbarrier_t(expected) << 32 | expected;
}
POBI_DEVICE void __mbarrier_inval(__mbarrier_t*) {}
POBI_DEVICE __mbarrier_token_t __mbarrier_arrive(__mbarrier_t* barrier) { return __pobi::arrive(barrier, 0); }
POBI_DEVICE __mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* barrier) {
  return __pobi::arrive(barrier, 1);
}

POBI_DEVICE bool __mbarrier_test_wait_parity(__mbarrier_t* barrier, bool parity) {
  bool complete = *(volatile __mbarrier_t*)barrier >> 63 != parity;
  __threadfence_block();
  return complete;
}

POBI_DEVICE bool __mbarrier_test_wait(__mbarrier_t* barrier, __mbarrier_token_t token) {
  return __mbarrier_test_wait_parity(barrier, token >> 63);
}

#endif

#ifdef __CUDA__
// The time is only an upper bound, so these need not wait at all.
POBI_DEVICE bool __mbarrier_try_wait(__mbarrier_t* barrier, __mbarrier_token_t token, unsigned) {
  return __mbarrier_test_wait(barrier, token);
}
POBI_DEVICE bool __mbarrier_try_wait_parity(__mbarrier_t* barrier, bool parity, unsigned) {
  return __mbarrier_test_wait_parity(barrier, parity);
}
#endif
