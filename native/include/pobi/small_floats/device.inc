// What only device code has: math functions, shuffles and atomics. See sixteen_bits.inc.
// __ldg and the other loads and stores with cache hints are templates for any type.

#define __POBI_FUNCTION(name, function)                                                             \
  POBI_DEVICE __POBI_ONE h##name(__POBI_ONE a) { return __POBI_NARROW(function(__POBI_WIDEN(a))); } \
  POBI_DEVICE __POBI_TWO h2##name(__POBI_TWO a) { return {h##name(a.x), h##name(a.y)}; }
#define __POBI_LIKE_FLOAT(name) __POBI_FUNCTION(name, __pobi_math::name)
__POBI_LIKE_FLOAT(ceil)
__POBI_LIKE_FLOAT(floor)
__POBI_LIKE_FLOAT(rint)
__POBI_LIKE_FLOAT(trunc)
__POBI_LIKE_FLOAT(sqrt)
__POBI_LIKE_FLOAT(rsqrt)
__POBI_LIKE_FLOAT(exp)
__POBI_LIKE_FLOAT(exp2)
__POBI_LIKE_FLOAT(exp10)
__POBI_LIKE_FLOAT(log)
__POBI_LIKE_FLOAT(log2)
__POBI_LIKE_FLOAT(log10)
__POBI_LIKE_FLOAT(sin)
__POBI_LIKE_FLOAT(cos)
__POBI_LIKE_FLOAT(tanh)
__POBI_FUNCTION(tanh_approx, __tanhf)
__POBI_FUNCTION(rcp, __frcp_rn)
#undef __POBI_LIKE_FLOAT
#undef __POBI_FUNCTION

#define __POBI_SHUFFLE(name, Lane)                                                      \
  POBI_DEVICE __POBI_ONE name(unsigned mask, __POBI_ONE a, Lane lane, int width = 32) { \
    return __POBI_MAKE(name(mask, unsigned(__POBI_BITS(a)), lane, width));              \
  }                                                                                     \
  POBI_DEVICE __POBI_TWO name(unsigned mask, __POBI_TWO a, Lane lane, int width = 32) { \
    using __pobi_small::bit_cast;                                                       \
    return bit_cast<__POBI_TWO>(name(mask, bit_cast<unsigned>(a), lane, width));        \
  }
__POBI_SHUFFLE(__shfl_sync, int)
__POBI_SHUFFLE(__shfl_xor_sync, int)
__POBI_SHUFFLE(__shfl_up_sync, unsigned)
__POBI_SHUFFLE(__shfl_down_sync, unsigned)
#undef __POBI_SHUFFLE

POBI_DEVICE __POBI_TWO atomicAdd(__POBI_TWO* address, __POBI_TWO value) {
  using __pobi_small::bit_cast;
  unsigned old;
#if __POBI_SMALL_ARCH >= __POBI_ATOMIC_ARCH
  asm volatile("atom.add.noftz." __POBI_PTX "x2 %0, [%1], %2;"
               : "=r"(old)
               : "l"(address), "r"(bit_cast<unsigned>(value))
               : "memory");
#else
  unsigned seen = *(unsigned*)address;
  do {
    old = seen;
    seen = atomicCAS((unsigned*)address, old, bit_cast<unsigned>(__hadd2(bit_cast<__POBI_TWO>(old), value)));
  } while (seen != old);
#endif
  return bit_cast<__POBI_TWO>(old);
}

POBI_DEVICE __POBI_ONE atomicAdd(__POBI_ONE* address, __POBI_ONE value) {
#if __POBI_SMALL_ARCH >= __POBI_ATOMIC_ARCH
  unsigned short old;
  asm volatile("atom.add.noftz." __POBI_PTX " %0, [%1], %2;"
               : "=h"(old)
               : "l"(address), "h"(__POBI_BITS(value))
               : "memory");
  return __POBI_MAKE(old);
#else
  unsigned offset = (unsigned long long)address & 2, shift = 8 * offset;
  unsigned* word = (unsigned*)((char*)address - offset);
  unsigned old, seen = *word;
  do {
    old = seen;
    unsigned sum = __POBI_BITS(__hadd(__POBI_MAKE(old >> shift), value));
    seen = atomicCAS(word, old, (old & ~(0xffffu << shift)) | sum << shift);
  } while (seen != old);
  return __POBI_MAKE(old >> shift);
#endif
}
