// atomicAdd and its kin, for the device, a block (_block) and the whole system (_system). All are relaxed.
#pragma once

#include "../../vector_types.h"

// The device's scope is the common one. It uses what the optimiser understands, so that an atomic on shared
// memory is compiled as one. `operation` is an expression over `address` and `value`.
#define POBI_ATOMIC(name, _Tp, constraint, instruction, operation)           \
  POBI_DEVICE _Tp name(_Tp* address, _Tp value) { return operation; }        \
  POBI_SCOPED_ATOMIC(name##_block, _Tp, constraint, "atom.cta." instruction) \
  POBI_SCOPED_ATOMIC(name##_system, _Tp, constraint, "atom.sys." instruction)

#define POBI_SCOPED_ATOMIC(name, _Tp, constraint, instruction) \
  POBI_DEVICE _Tp name(_Tp* address, _Tp value) {              \
    _Tp old;                                                   \
    asm volatile(instruction " %0, [%1], %2;"                  \
                 : "=" constraint(old)                         \
                 : "l"(address), constraint(value)             \
                 : "memory");                                  \
    return old;                                                \
  }

#define POBI_FETCH(operation) __atomic_fetch_##operation(address, value, __ATOMIC_RELAXED)

#define POBI_INTEGER_ATOMICS(_Tp, constraint, sign, bits)                    \
  POBI_ATOMIC(atomicMin, _Tp, constraint, "min." sign bits, POBI_FETCH(min)) \
  POBI_ATOMIC(atomicMax, _Tp, constraint, "max." sign bits, POBI_FETCH(max)) \
  POBI_ATOMIC(atomicAnd, _Tp, constraint, "and.b" bits, POBI_FETCH(and))     \
  POBI_ATOMIC(atomicOr, _Tp, constraint, "or.b" bits, POBI_FETCH(or))        \
  POBI_ATOMIC(atomicXor, _Tp, constraint, "xor.b" bits, POBI_FETCH(xor))

POBI_INTEGER_ATOMICS(int, "r", "s", "32")
POBI_INTEGER_ATOMICS(unsigned, "r", "u", "32")
POBI_INTEGER_ATOMICS(long long, "l", "s", "64")
POBI_INTEGER_ATOMICS(unsigned long long, "l", "u", "64")

POBI_ATOMIC(atomicAdd, int, "r", "add.s32", POBI_FETCH(add))
POBI_ATOMIC(atomicAdd, unsigned, "r", "add.u32", POBI_FETCH(add))
POBI_ATOMIC(atomicAdd, unsigned long long, "l", "add.u64", POBI_FETCH(add))
POBI_ATOMIC(atomicAdd, float, "f", "add.f32", POBI_FETCH(add))
POBI_ATOMIC(atomicInc, unsigned, "r", "inc.u32", __nvvm_atom_inc_gen_ui(address, value))
POBI_ATOMIC(atomicDec, unsigned, "r", "dec.u32", __nvvm_atom_dec_gen_ui(address, value))
POBI_ATOMIC(atomicExch, int, "r", "exch.b32", __atomic_exchange_n(address, value, __ATOMIC_RELAXED))
POBI_ATOMIC(atomicExch, unsigned, "r", "exch.b32", __atomic_exchange_n(address, value, __ATOMIC_RELAXED))
POBI_ATOMIC(atomicExch, unsigned long long, "l", "exch.b64",
            __atomic_exchange_n(address, value, __ATOMIC_RELAXED))
POBI_ATOMIC(atomicExch, float, "f", "exch.b32",
            __builtin_bit_cast(float, atomicExch((int*)address, __builtin_bit_cast(int, value))))

#define POBI_COMPARE_AND_SWAP(name, _Tp, constraint, instruction)        \
  POBI_DEVICE _Tp name(_Tp* address, _Tp expected, _Tp value) {          \
    _Tp old;                                                             \
    asm volatile(instruction " %0, [%1], %2, %3;"                        \
                 : "=" constraint(old)                                   \
                 : "l"(address), constraint(expected), constraint(value) \
                 : "memory");                                            \
    return old;                                                          \
  }

// PTX has no subtraction. LLVM would give a compare-and-swap the system's scope, and do a 16-bit one in a
// loop.
#define POBI_OTHER_ATOMICS(suffix, scope)                                                \
  POBI_DEVICE int atomicSub##suffix(int* address, int value) {                           \
    return atomicAdd##suffix(address, int(0u - value));                                  \
  }                                                                                      \
  POBI_DEVICE unsigned atomicSub##suffix(unsigned* address, unsigned value) {            \
    return atomicAdd##suffix(address, 0u - value);                                       \
  }                                                                                      \
  POBI_COMPARE_AND_SWAP(atomicCAS##suffix, unsigned short, "h", "atom" scope ".cas.b16") \
  POBI_COMPARE_AND_SWAP(atomicCAS##suffix, int, "r", "atom" scope ".cas.b32")            \
  POBI_COMPARE_AND_SWAP(atomicCAS##suffix, unsigned, "r", "atom" scope ".cas.b32")       \
  POBI_COMPARE_AND_SWAP(atomicCAS##suffix, unsigned long long, "l", "atom" scope ".cas.b64")

POBI_OTHER_ATOMICS(, "")
POBI_OTHER_ATOMICS(_block, ".cta")
POBI_OTHER_ATOMICS(_system, ".sys")

// Older devices lack the next ones, so programs define them too. As templates, ours give way to theirs.
template <class = void>
POBI_DEVICE double atomicAdd(double* address, double value) {
  return POBI_FETCH(add);
}
POBI_SCOPED_ATOMIC(atomicAdd_block, double, "d", "atom.cta.add.f64")
POBI_SCOPED_ATOMIC(atomicAdd_system, double, "d", "atom.sys.add.f64")

// Each element is atomic on its own, and the vector is not.
#define POBI_VECTOR_ATOMICS(name)                                                               \
  template <class = void>                                                                       \
  POBI_DEVICE float2 name(float2* address, float2 value) {                                      \
    return {name(&address->x, value.x), name(&address->y, value.y)};                            \
  }                                                                                             \
  template <class = void>                                                                       \
  POBI_DEVICE float4 name(float4* address, float4 value) {                                      \
    return {name(&address->x, value.x), name(&address->y, value.y), name(&address->z, value.z), \
            name(&address->w, value.w)};                                                        \
  }

POBI_VECTOR_ATOMICS(atomicAdd)
POBI_VECTOR_ATOMICS(atomicAdd_block)
POBI_VECTOR_ATOMICS(atomicAdd_system)

#undef POBI_VECTOR_ATOMICS
#undef POBI_ATOMIC
#undef POBI_SCOPED_ATOMIC
#undef POBI_FETCH
#undef POBI_INTEGER_ATOMICS
#undef POBI_COMPARE_AND_SWAP
#undef POBI_OTHER_ATOMICS
