// __ldg, and the loads and stores that name a cache policy. They take any type of global data.
#pragma once

#include "bits.h"

namespace __pobi {

typedef unsigned four_words __attribute__((ext_vector_type(4)));

// The widest unit that one instruction can move at a given alignment.
template <int alignment>
struct memory_unit {
  typedef four_words type;
};
template <>
struct memory_unit<1> {
  typedef unsigned char type;
};
template <>
struct memory_unit<2> {
  typedef unsigned short type;
};
template <>
struct memory_unit<4> {
  typedef unsigned type;
};
template <>
struct memory_unit<8> {
  typedef unsigned long long type;
};

template <class _Tp>
struct memory_units {
  typedef _Tp value_type;
  typedef typename memory_unit<alignof(_Tp)>::type unit;
  static constexpr int count = sizeof(_Tp) / sizeof(unit);
  unit items[count];
};

template <class Policy, class _Tp>
POBI_DEVICE _Tp load_with(const _Tp* address) {
  typedef memory_units<_Tp> Units;
  Units units;
#pragma unroll
  for (int i = 0; i < Units::count; i++)
    units.items[i] = Policy::load((const typename Units::unit*)address + i);
  return __builtin_bit_cast(_Tp, units);
}

template <class Policy, class _Tp>
POBI_DEVICE void store_with(_Tp* address, const _Tp& value) {
  typedef memory_units<_Tp> Units;
  Units units = resize_bits<Units>(value);
#pragma unroll
  for (int i = 0; i < Units::count; i++) Policy::store((typename Units::unit*)address + i, units.items[i]);
}

template <class _Tp>
POBI_DEVICE unsigned long long global_address(const _Tp* pointer) {
  return (unsigned long long)(const __attribute__((address_space(1))) void*)pointer;
}

}  // namespace __pobi

#define POBI_LOAD_UNIT(Unit, Register, constraint, instruction) \
  static POBI_DEVICE Unit load(const Unit* address) {           \
    Register value;                                             \
    asm volatile(instruction " %0, [%1];"                       \
                 : "=" constraint(value)                        \
                 : "l"(global_address(address))                 \
                 : "memory");                                   \
    return value;                                               \
  }

#define POBI_LOAD(name, instruction)                                                \
  namespace __pobi {                                                                \
  struct name##_policy {                                                            \
    POBI_LOAD_UNIT(unsigned char, unsigned, "r", instruction ".u8")                 \
    POBI_LOAD_UNIT(unsigned short, unsigned short, "h", instruction ".b16")         \
    POBI_LOAD_UNIT(unsigned, unsigned, "r", instruction ".b32")                     \
    POBI_LOAD_UNIT(unsigned long long, unsigned long long, "l", instruction ".b64") \
    static POBI_DEVICE four_words load(const four_words* address) {                 \
      unsigned x, y, z, w;                                                          \
      asm volatile(instruction ".v4.b32 {%0, %1, %2, %3}, [%4];"                    \
                   : "=r"(x), "=r"(y), "=r"(z), "=r"(w)                             \
                   : "l"(global_address(address))                                   \
                   : "memory");                                                     \
      return four_words{x, y, z, w};                                                \
    }                                                                               \
  };                                                                                \
  }                                                                                 \
  template <class _Tp>                                                              \
  POBI_DEVICE _Tp __##name(const _Tp* address) {                                    \
    return __pobi::load_with<__pobi::name##_policy>(address);                       \
  }

#define POBI_STORE_UNIT(Unit, Register, constraint, instruction)                                         \
  static POBI_DEVICE void store(Unit* address, Register value) {                                         \
    asm volatile(instruction " [%0], %1;" ::"l"(global_address(address)), constraint(value) : "memory"); \
  }

#define POBI_STORE(name, instruction)                                                             \
  namespace __pobi {                                                                              \
  struct name##_policy {                                                                          \
    POBI_STORE_UNIT(unsigned char, unsigned, "r", instruction ".u8")                              \
    POBI_STORE_UNIT(unsigned short, unsigned short, "h", instruction ".b16")                      \
    POBI_STORE_UNIT(unsigned, unsigned, "r", instruction ".b32")                                  \
    POBI_STORE_UNIT(unsigned long long, unsigned long long, "l", instruction ".b64")              \
    static POBI_DEVICE void store(four_words* address, four_words value) {                        \
      asm volatile(instruction ".v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(global_address(address)),  \
                   "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w)                         \
                   : "memory");                                                                   \
    }                                                                                             \
  };                                                                                              \
  }                                                                                               \
  template <class _Tp>                                                                            \
  POBI_DEVICE void __##name(_Tp* address, typename __pobi::memory_units<_Tp>::value_type value) { \
    __pobi::store_with<__pobi::name##_policy>(address, value);                                    \
  }

POBI_LOAD(ldca, "ld.global.ca")
POBI_LOAD(ldcg, "ld.global.cg")
POBI_LOAD(ldcs, "ld.global.cs")
POBI_LOAD(ldlu, "ld.global.lu")
POBI_LOAD(ldcv, "ld.global.cv")
POBI_STORE(stwb, "st.global.wb")
POBI_STORE(stcg, "st.global.cg")
POBI_STORE(stcs, "st.global.cs")
POBI_STORE(stwt, "st.global.wt")

#undef POBI_LOAD_UNIT
#undef POBI_LOAD
#undef POBI_STORE_UNIT
#undef POBI_STORE

// An ordinary load, which the optimiser can merge and move. No device of pobi's has a separate read-only
// cache.
template <class _Tp>
POBI_DEVICE _Tp __ldg(const _Tp* address) {
  __builtin_assume(__nvvm_isspacep_global(address));
  return *address;
}
