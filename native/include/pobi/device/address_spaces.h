// Tests and conversions between generic addresses and those of one state space.
#pragma once

#include "c_library.h"

POBI_DEVICE unsigned __isGlobal(const void* pointer) { return __nvvm_isspacep_global(pointer); }
POBI_DEVICE unsigned __isShared(const void* pointer) { return __nvvm_isspacep_shared(pointer); }
POBI_DEVICE unsigned __isConstant(const void* pointer) { return __nvvm_isspacep_const(pointer); }
POBI_DEVICE unsigned __isLocal(const void* pointer) { return __nvvm_isspacep_local(pointer); }

POBI_DEVICE unsigned __isGridConstant(const void* pointer) {
  unsigned result;
  asm("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(result) : "l"(pointer));
  return result;
}

// `number` is LLVM's for the space.
#define POBI_CONVERSIONS(space, number)                                         \
  POBI_DEVICE size_t __cvta_generic_to_##space(const void* pointer) {           \
    return (size_t)(const __attribute__((address_space(number))) void*)pointer; \
  }                                                                             \
  POBI_DEVICE void* __cvta_##space##_to_generic(size_t address) {               \
    return (void*)(__attribute__((address_space(number))) void*)address;        \
  }

POBI_CONVERSIONS(global, 1)
POBI_CONVERSIONS(shared, 3)
POBI_CONVERSIONS(constant, 4)
POBI_CONVERSIONS(local, 5)

#undef POBI_CONVERSIONS

POBI_DEVICE size_t __cvta_generic_to_grid_constant(const void* pointer) {
  size_t address;
  asm("cvta.to.param.u64 %0, %1;" : "=l"(address) : "l"(pointer));
  return address;
}

POBI_DEVICE void* __cvta_grid_constant_to_generic(size_t address) {
  void* pointer;
  asm("cvta.param.u64 %0, %1;" : "=l"(pointer) : "l"(address));
  return pointer;
}

// Undocumented, but CUTLASS and code taken from it declare and call it.
extern "C" POBI_DEVICE unsigned __nvvm_get_smem_pointer(void* pointer) {
  return __cvta_generic_to_shared(pointer);
}
