// The types themselves. See sixteen_bits.inc.

typedef struct __align__(2) {
  unsigned short x;
} __POBI_ONE_RAW;

typedef struct __align__(4) {
  unsigned short x;
  unsigned short y;
} __POBI_TWO_RAW;

struct __POBI_OTHER;

struct __align__(2) __POBI_ONE {
  __POBI_ONE() = default;
  POBI_HOST_DEVICE constexpr __POBI_ONE(const __POBI_ONE_RAW& raw) : __x(raw.x) {}
  POBI_HOST_DEVICE operator __POBI_ONE_RAW() const { return {__x}; }
  POBI_HOST_DEVICE operator __POBI_ONE_RAW() const volatile { return {__x}; }
  POBI_HOST_DEVICE __POBI_ONE& operator=(const __POBI_ONE_RAW& raw) { return *this = __POBI_ONE(raw); }
  POBI_HOST_DEVICE volatile __POBI_ONE& operator=(const __POBI_ONE_RAW& raw) volatile {
    __x = raw.x;
    return *this;
  }
  POBI_HOST_DEVICE volatile __POBI_ONE& operator=(const volatile __POBI_ONE_RAW& raw) volatile {
    __x = raw.x;
    return *this;
  }

#ifndef __POBI_NO_CONVERSIONS
  explicit POBI_HOST_DEVICE __POBI_ONE(__POBI_OTHER other);  // in cuda_bf16.h, which has both types
  POBI_HOST_DEVICE operator float() const { return __POBI_FORMAT::to_float(__x); }
  POBI_HOST_DEVICE constexpr operator bool() const { return (__x & 0x7fff) != 0; }

#define __POBI_FROM(From, convert)                                        \
  POBI_HOST_DEVICE __POBI_ONE(From x) : __x(__POBI_FORMAT::convert(x)) {} \
  POBI_HOST_DEVICE __POBI_ONE& operator=(From x) { return *this = __POBI_ONE(x); }
#define __POBI_FROM_INTEGER(Integer) __POBI_FROM(Integer, from_integer)
#define __POBI_TO(Integer) \
  POBI_HOST_DEVICE operator Integer() const { return __pobi_small::to_integer<Integer>(float(*this)); }
  __POBI_FROM(float, from_float)
  __POBI_FROM(double, from_double)
  __POBI_EACH_INTEGER(__POBI_FROM_INTEGER)
  __POBI_EACH_INTEGER(__POBI_TO)
  __POBI_EACH_CHARACTER(__POBI_TO)
#undef __POBI_TO
#undef __POBI_FROM_INTEGER
#undef __POBI_FROM
#endif

 protected:
  unsigned short __x;
};

struct __align__(4) __POBI_TWO {
  __POBI_ONE x;
  __POBI_ONE y;

  __POBI_TWO() = default;
  POBI_HOST_DEVICE constexpr __POBI_TWO(const __POBI_ONE& low, const __POBI_ONE& high) : x(low), y(high) {}
  POBI_HOST_DEVICE __POBI_TWO(const __POBI_TWO_RAW& raw)
      : x(__POBI_ONE_RAW{raw.x}), y(__POBI_ONE_RAW{raw.y}) {}
  POBI_HOST_DEVICE __POBI_TWO& operator=(const __POBI_TWO_RAW& raw) { return *this = __POBI_TWO(raw); }
  POBI_HOST_DEVICE operator __POBI_TWO_RAW() const { return __pobi_small::bit_cast<__POBI_TWO_RAW>(*this); }
};
