// The intrinsics that treat a word as two halves or four bytes, and the minima and maxima for dynamic
// programming. They are plain arithmetic, because few devices have PTX's video instructions.
#pragma once

#include "../attributes.h"

namespace __pobi {

template <class Element>
POBI_HOST_DEVICE Element element_at(unsigned word, int shift) {
  return Element(word >> shift);
}

// Packs the low bits of what `operation` gives for each pair of elements.
template <class Element, class Operation>
POBI_HOST_DEVICE unsigned each_element(unsigned left, unsigned right, Operation operation) {
  constexpr int bits = 8 * sizeof(Element);
  unsigned packed = 0;
#pragma unroll
  for (int shift = 0; shift < 32; shift += bits) {
    unsigned result = operation(element_at<Element>(left, shift), element_at<Element>(right, shift));
    packed |= (result & ((1u << bits) - 1)) << shift;
  }
  return packed;
}

template <class _Tp>
POBI_HOST_DEVICE _Tp smaller(_Tp x, _Tp y) {
  return x < y ? x : y;
}
template <class _Tp>
POBI_HOST_DEVICE _Tp larger(_Tp x, _Tp y) {
  return x < y ? y : x;
}
POBI_HOST_DEVICE int distance(int x, int y) { return x < y ? y - x : x - y; }

template <class Element>
POBI_HOST_DEVICE int saturate(int value) {
  constexpr int values = 1 << 8 * sizeof(Element);
  constexpr int lowest = Element(-1) < 0 ? -values / 2 : 0;
  return smaller(larger(value, lowest), lowest + values - 1);
}

}  // namespace __pobi

// In each of these macros, `result` is an expression over the elements x and y.
#define POBI_SIMD_FUNCTION(name, Type, result)                                                     \
  POBI_HOST_DEVICE unsigned name(unsigned left, unsigned right) {                                  \
    typedef Type Element;                                                                          \
    return __pobi::each_element<Element>(left, right, [](int x, int y) -> int { return result; }); \
  }
#define POBI_SIGNED(stem, result)            \
  POBI_SIMD_FUNCTION(stem##2, short, result) \
  POBI_SIMD_FUNCTION(stem##4, signed char, result)
#define POBI_UNSIGNED(stem, result)                   \
  POBI_SIMD_FUNCTION(stem##2, unsigned short, result) \
  POBI_SIMD_FUNCTION(stem##4, unsigned char, result)
#define POBI_EITHER_SIGN(stem, result) \
  POBI_SIGNED(stem##s, result)         \
  POBI_UNSIGNED(stem##u, result)
#define POBI_COMPARISON(KIND, name, comparison) \
  KIND(__vcmp##name, -(comparison))             \
  KIND(__vset##name, comparison)

POBI_UNSIGNED(__vadd, x + y)
POBI_UNSIGNED(__vsub, x - y)
POBI_SIGNED(__vaddss, __pobi::saturate<Element>(x + y))
POBI_SIGNED(__vsubss, __pobi::saturate<Element>(x - y))
POBI_UNSIGNED(__vaddus, __pobi::saturate<Element>(x + y))
POBI_UNSIGNED(__vsubus, __pobi::saturate<Element>(x - y))
POBI_UNSIGNED(__vhaddu, (x + y) >> 1)
POBI_EITHER_SIGN(__vavg, (x + y + (x + y >= 0)) >> 1)  // halves round away from zero
POBI_EITHER_SIGN(__vabsdiff, __pobi::distance(x, y))
POBI_EITHER_SIGN(__vmin, __pobi::smaller(x, y))
POBI_EITHER_SIGN(__vmax, __pobi::larger(x, y))
POBI_COMPARISON(POBI_UNSIGNED, eq, x == y)
POBI_COMPARISON(POBI_UNSIGNED, ne, x != y)
POBI_COMPARISON(POBI_EITHER_SIGN, lt, x < y)
POBI_COMPARISON(POBI_EITHER_SIGN, le, x <= y)
POBI_COMPARISON(POBI_EITHER_SIGN, gt, x > y)
POBI_COMPARISON(POBI_EITHER_SIGN, ge, x >= y)

#define POBI_DERIVED(count)                                                                               \
  POBI_HOST_DEVICE unsigned __vneg##count(unsigned x) { return __vsub##count(0, x); }                     \
  POBI_HOST_DEVICE unsigned __vnegss##count(unsigned x) { return __vsubss##count(0, x); }                 \
  POBI_HOST_DEVICE unsigned __vabs##count(unsigned x) { return __vabsdiffs##count(x, 0); }                \
  POBI_HOST_DEVICE unsigned __vabsss##count(unsigned x) { return __vmaxs##count(x, __vnegss##count(x)); } \
  POBI_HOST_DEVICE unsigned __vsads##count(unsigned x, unsigned y) {                                      \
    return __pobi::sum_of_##count(__vabsdiffs##count(x, y));                                              \
  }                                                                                                       \
  POBI_HOST_DEVICE unsigned __vsadu##count(unsigned x, unsigned y) {                                      \
    return __pobi::sum_of_##count(__vabsdiffu##count(x, y));                                              \
  }

namespace __pobi {
POBI_HOST_DEVICE unsigned sum_of_2(unsigned halves) { return (halves & 0xffff) + (halves >> 16); }
POBI_HOST_DEVICE unsigned sum_of_4(unsigned bytes) {
  return sum_of_2((bytes & 0x00ff00ff) + (bytes >> 8 & 0x00ff00ff));
}
POBI_HOST_DEVICE unsigned wrapping_sum(unsigned x, unsigned y) { return x + y; }
}  // namespace __pobi

POBI_DERIVED(2)
POBI_DERIVED(4)

#define POBI_EXTREMUM(name, type, _Tp, choose, add)                                                  \
  POBI_HOST_DEVICE _Tp __vi##name##3_##type(_Tp x, _Tp y, _Tp z) { return choose(choose(x, y), z); } \
  POBI_HOST_DEVICE _Tp __viadd##name##_##type(_Tp x, _Tp y, _Tp z) { return choose(add(x, y), z); }

// The _relu forms raise a negative result to zero.
#define POBI_SIGNED_EXTREMUM(name, type, _Tp, choose, add, larger)                                  \
  POBI_EXTREMUM(name, type, _Tp, choose, add)                                                       \
  POBI_HOST_DEVICE _Tp __vi##name##_##type##_relu(_Tp x, _Tp y) { return larger(choose(x, y), 0); } \
  POBI_HOST_DEVICE _Tp __vi##name##3_##type##_relu(_Tp x, _Tp y, _Tp z) {                           \
    return larger(__vi##name##3_##type(x, y, z), 0);                                                \
  }                                                                                                 \
  POBI_HOST_DEVICE _Tp __viadd##name##_##type##_relu(_Tp x, _Tp y, _Tp z) {                         \
    return larger(__viadd##name##_##type(x, y, z), 0);                                              \
  }

// The __vib forms also tell whether the first operand was chosen.
#define POBI_TELLING_EXTREMUM(name, sign, _Tp, choose)                                           \
  POBI_HOST_DEVICE _Tp __vib##name##_##sign##32(_Tp x, _Tp y, bool* first) {                     \
    *first = choose(x, y) == x;                                                                  \
    return choose(x, y);                                                                         \
  }                                                                                              \
  POBI_HOST_DEVICE unsigned __vib##name##_##sign##16x2(unsigned x, unsigned y, bool* first_high, \
                                                       bool* first_low) {                        \
    unsigned chosen = __v##name##sign##2(x, y);                                                  \
    *first_high = (chosen ^ x) >> 16 == 0;                                                       \
    *first_low = (chosen ^ x) << 16 == 0;                                                        \
    return chosen;                                                                               \
  }

#define POBI_EXTREMA(name, choose)                                                             \
  POBI_SIGNED_EXTREMUM(name, s32, int, choose<int>, __pobi::wrapping_sum, __pobi::larger<int>) \
  POBI_SIGNED_EXTREMUM(name, s16x2, unsigned, __v##name##s2, __vadd2, __vmaxs2)                \
  POBI_EXTREMUM(name, u32, unsigned, choose<unsigned>, __pobi::wrapping_sum)                   \
  POBI_EXTREMUM(name, u16x2, unsigned, __v##name##u2, __vadd2)                                 \
  POBI_TELLING_EXTREMUM(name, s, int, choose)                                                  \
  POBI_TELLING_EXTREMUM(name, u, unsigned, choose)

POBI_EXTREMA(min, __pobi::smaller)
POBI_EXTREMA(max, __pobi::larger)

#undef POBI_SIMD_FUNCTION
#undef POBI_SIGNED
#undef POBI_UNSIGNED
#undef POBI_EITHER_SIGN
#undef POBI_COMPARISON
#undef POBI_DERIVED
#undef POBI_EXTREMUM
#undef POBI_SIGNED_EXTREMUM
#undef POBI_TELLING_EXTREMUM
#undef POBI_EXTREMA
