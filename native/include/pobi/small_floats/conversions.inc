// Conversions and data movement. See sixteen_bits.inc.

POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__ushort_as_, )(unsigned short bits) { return __POBI_ONE_RAW{bits}; }
POBI_HOST_DEVICE unsigned short __POBI_NAMED(__, _as_ushort)(__POBI_ONE a) {
  return __pobi_small::bit_cast<unsigned short>(a);
}

// Short names for the other parts, which sixteen_bits.inc takes back.
#define __POBI_MAKE(bits) __POBI_NAMED(__ushort_as_, )(bits)
#define __POBI_BITS(a) __POBI_NAMED(__, _as_ushort)(a)
#define __POBI_WIDEN(a) __POBI_FORMAT::to_float(__POBI_BITS(a))
#define __POBI_NARROW(x) __POBI_MAKE(__POBI_FORMAT::from_float(x))

POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__short_as_, )(short bits) { return __POBI_MAKE(bits); }
POBI_HOST_DEVICE short __POBI_NAMED(__, _as_short)(__POBI_ONE a) { return __POBI_BITS(a); }
POBI_HOST_DEVICE float __POBI_NAMED(__, 2float)(__POBI_ONE a) { return __POBI_WIDEN(a); }
POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__float2, )(float x) { return __POBI_NARROW(x); }
POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__double2, )(double x) {
  return __POBI_MAKE(__POBI_FORMAT::from_double(x));
}

#define __POBI_TO(Integer, name, mode)                                                       \
  POBI_HOST_DEVICE Integer __POBI_NAMED(__, 2##name##_##mode)(__POBI_ONE a) {                \
    return __pobi_small::to_integer<Integer>(__POBI_WIDEN(a), __pobi_small::Rounding::mode); \
  }
#define __POBI_FROM(From, name, convert, mode)                                   \
  POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__##name##2, _##mode)(From x) {       \
    return __POBI_MAKE(__POBI_FORMAT::convert(x, __pobi_small::Rounding::mode)); \
  }
#define __POBI_BOTH_WAYS(Integer, name, mode) \
  __POBI_TO(Integer, name, mode) __POBI_FROM(Integer, name, from_integer, mode)
#define __POBI_ROUNDED(mode)                     \
  __POBI_FROM(float, float, from_float, mode)    \
  __POBI_BOTH_WAYS(short, short, mode)           \
  __POBI_BOTH_WAYS(unsigned short, ushort, mode) \
  __POBI_BOTH_WAYS(int, int, mode)               \
  __POBI_BOTH_WAYS(unsigned, uint, mode)         \
  __POBI_BOTH_WAYS(long long, ll, mode)          \
  __POBI_BOTH_WAYS(unsigned long long, ull, mode)
__POBI_ROUNDED(rn)
__POBI_ROUNDED(rz)
__POBI_ROUNDED(ru)
__POBI_ROUNDED(rd)
__POBI_TO(signed char, char, rz)
__POBI_TO(unsigned char, uchar, rz)
#undef __POBI_ROUNDED
#undef __POBI_BOTH_WAYS
#undef __POBI_FROM
#undef __POBI_TO

POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(make_, 2)(__POBI_ONE x, __POBI_ONE y) { return {x, y}; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__halves2, 2)(__POBI_ONE x, __POBI_ONE y) { return {x, y}; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__POBI_NAMED(__, 2), 2)(__POBI_ONE a) { return {a, a}; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__floats2, 2_rn)(float x, float y) {
  return {__POBI_NARROW(x), __POBI_NARROW(y)};
}
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__float2, 2_rn)(float x) {
  return {__POBI_NARROW(x), __POBI_NARROW(x)};
}
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__float22, 2_rn)(float2 a) {
  return {__POBI_NARROW(a.x), __POBI_NARROW(a.y)};
}
POBI_HOST_DEVICE float2 __POBI_NAMED(__, 22float2)(__POBI_TWO a) {
  return {__POBI_WIDEN(a.x), __POBI_WIDEN(a.y)};
}

POBI_HOST_DEVICE float __low2float(__POBI_TWO a) { return __POBI_WIDEN(a.x); }
POBI_HOST_DEVICE float __high2float(__POBI_TWO a) { return __POBI_WIDEN(a.y); }
POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__low2, )(__POBI_TWO a) { return a.x; }
POBI_HOST_DEVICE __POBI_ONE __POBI_NAMED(__high2, )(__POBI_TWO a) { return a.y; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__low2, 2)(__POBI_TWO a) { return {a.x, a.x}; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__high2, 2)(__POBI_TWO a) { return {a.y, a.y}; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__lows2, 2)(__POBI_TWO a, __POBI_TWO b) { return {a.x, b.x}; }
POBI_HOST_DEVICE __POBI_TWO __POBI_NAMED(__highs2, 2)(__POBI_TWO a, __POBI_TWO b) { return {a.y, b.y}; }
POBI_HOST_DEVICE __POBI_TWO __lowhigh2highlow(__POBI_TWO a) { return {a.y, a.x}; }
