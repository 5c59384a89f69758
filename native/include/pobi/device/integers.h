// The integer intrinsics: bit counts, wide and narrow products, averages, byte moves and dot products.
#pragma once

#include "../../vector_types.h"

POBI_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
POBI_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
POBI_DEVICE int __clz(int x) { return __builtin_clzg((unsigned)x, 32); }
POBI_DEVICE int __clzll(long long x) { return __builtin_clzg((unsigned long long)x, 64); }
POBI_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
POBI_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
POBI_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
POBI_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
POBI_DEVICE unsigned __fns(unsigned mask, unsigned base, int offset) {
  return __nvvm_fns(mask, base, offset);
}

POBI_HOST_DEVICE unsigned short __nv_bswap16(unsigned short x) { return __builtin_bswap16(x); }
POBI_HOST_DEVICE unsigned __nv_bswap32(unsigned x) { return __builtin_bswap32(x); }
POBI_HOST_DEVICE unsigned long long __nv_bswap64(unsigned long long x) { return __builtin_bswap64(x); }

// Only three bits of each selector count. In prmt the fourth would spread the byte's sign.
POBI_DEVICE unsigned __byte_perm(unsigned x, unsigned y, unsigned selectors) {
  return __nvvm_prmt(x, y, selectors & 0x7777);
}

POBI_DEVICE int __mul24(int x, int y) { return __nvvm_mul24_i(x, y); }
POBI_DEVICE unsigned __umul24(unsigned x, unsigned y) { return __nvvm_mul24_ui(x, y); }
POBI_DEVICE int __mulhi(int x, int y) { return __nvvm_mulhi_i(x, y); }
POBI_DEVICE unsigned __umulhi(unsigned x, unsigned y) { return __nvvm_mulhi_ui(x, y); }
POBI_DEVICE long long __mul64hi(long long x, long long y) { return __nvvm_mulhi_ll(x, y); }
POBI_DEVICE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return __nvvm_mulhi_ull(x, y);
}

// x + y is 2(x & y) + (x ^ y), and also 2(x | y) - (x ^ y), so halving it need not overflow.
POBI_DEVICE int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
POBI_DEVICE int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
POBI_DEVICE unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
POBI_DEVICE unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }

POBI_DEVICE unsigned __sad(int x, int y, unsigned sum) { return __nvvm_sad_i(x, y, sum); }
POBI_DEVICE unsigned __usad(unsigned x, unsigned y, unsigned sum) { return __nvvm_sad_ui(x, y, sum); }

POBI_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshl(high, low, shift);
}
POBI_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __builtin_elementwise_fshr(high, low, shift);
}
POBI_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
POBI_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

#define POBI_DOT_PRODUCT(name, _Tp, Left, Right, instruction)                 \
  POBI_DEVICE _Tp name(_Tp x, _Tp y, _Tp sum) {                               \
    asm(instruction " %0, %1, %2, %0;" : "+r"(sum) : "r"(x), "r"(y));         \
    return sum;                                                               \
  }                                                                           \
  POBI_DEVICE _Tp name(Left x, Right y, _Tp sum) {                            \
    return name(__builtin_bit_cast(_Tp, x), __builtin_bit_cast(_Tp, y), sum); \
  }

POBI_DOT_PRODUCT(__dp4a, int, char4, char4, "dp4a.s32.s32")
POBI_DOT_PRODUCT(__dp4a, unsigned, uchar4, uchar4, "dp4a.u32.u32")
POBI_DOT_PRODUCT(__dp2a_lo, int, short2, char4, "dp2a.lo.s32.s32")
POBI_DOT_PRODUCT(__dp2a_lo, unsigned, ushort2, uchar4, "dp2a.lo.u32.u32")
POBI_DOT_PRODUCT(__dp2a_hi, int, short2, char4, "dp2a.hi.s32.s32")
POBI_DOT_PRODUCT(__dp2a_hi, unsigned, ushort2, uchar4, "dp2a.hi.u32.u32")

#undef POBI_DOT_PRODUCT
