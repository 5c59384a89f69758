// Defines one 16-bit float type, its pair, and their functions. The header that includes this file sets:
//
//   __POBI_ONE, __POBI_TWO   the two types
//   __POBI_OTHER             the other 16-bit type
//   __POBI_WORD              the type's name inside function names
//   __POBI_FORMAT            its class in formats.h
//   __POBI_PTX               its name in PTX
//   __POBI_ATOMIC_ARCH       the first architecture that adds it atomically
//   __POBI_NO_CONVERSIONS, __POBI_NO_OPERATORS, __POBI_NO_PAIR_OPERATORS   if the program opted out of them

#define __POBI_ONE_RAW __POBI_JOIN(__POBI_ONE, _raw, )
#define __POBI_TWO_RAW __POBI_JOIN(__POBI_TWO, _raw, )
#define __POBI_NAMED(before, after) __POBI_JOIN(before, __POBI_WORD, after)

// clang-format off
#include "types.inc"
#include "conversions.inc"
#include "arithmetic.inc"
#ifdef __CUDA__
#include "device.inc"
#endif
// clang-format on

#undef __POBI_NARROW
#undef __POBI_WIDEN
#undef __POBI_BITS
#undef __POBI_MAKE
#undef __POBI_NAMED
#undef __POBI_TWO_RAW
#undef __POBI_ONE_RAW
#undef __POBI_ONE
#undef __POBI_TWO
#undef __POBI_OTHER
#undef __POBI_WORD
#undef __POBI_FORMAT
#undef __POBI_PTX
#undef __POBI_ATOMIC_ARCH
#undef __POBI_NO_CONVERSIONS
#undef __POBI_NO_OPERATORS
#undef __POBI_NO_PAIR_OPERATORS
