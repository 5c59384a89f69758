// Barriers, fences, and the calls that pause or end a thread.
#pragma once

#include "../attributes.h"

// __syncthreads is built into clang.
POBI_DEVICE int __syncthreads_count(int predicate) { return __nvvm_bar0_popc(predicate); }
POBI_DEVICE int __syncthreads_and(int predicate) { return __nvvm_bar0_and(predicate); }
POBI_DEVICE int __syncthreads_or(int predicate) { return __nvvm_bar0_or(predicate); }
POBI_DEVICE void __syncwarp(unsigned mask = 0xffffffffu) { __nvvm_bar_warp_sync(mask); }
POBI_DEVICE void __barrier_sync(unsigned id) { __nvvm_barrier_sync(id); }
POBI_DEVICE void __barrier_sync_count(unsigned id, unsigned threads) { __nvvm_barrier_sync_cnt(id, threads); }

POBI_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
POBI_DEVICE void __threadfence() { __nvvm_membar_gl(); }
POBI_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }

POBI_DEVICE void __nanosleep(unsigned nanoseconds) { asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds)); }
__attribute__((noreturn)) POBI_DEVICE void __trap() { __builtin_trap(); }
POBI_DEVICE void __brkpt() { asm volatile("brkpt;"); }
#define __prof_trigger(counter) asm volatile("pmevent %0;" ::"n"(counter))

// Programmatic dependent launch, from sm_90.
POBI_DEVICE void cudaGridDependencySynchronize() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
POBI_DEVICE void cudaTriggerProgrammaticLaunchCompletion() {
  asm volatile("griddepcontrol.launch_dependents;");
}
