// The C library in device code. clang overloads by execution space, so these stand beside the host's
// functions.
#pragma once

#include "../attributes.h"

typedef __SIZE_TYPE__ size_t;
#ifdef __CUDACC_RTC__
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;
#endif

// The device provides these. clang packs printf's arguments and calls vprintf.
extern "C" {
__device__ int printf(const char* format, ...);
__device__ int vprintf(const char* format, const char* arguments);
__device__ void* malloc(size_t bytes) __attribute__((nothrow, malloc));
__device__ void free(void* pointer) __attribute__((nothrow));
__device__ void __assertfail(const char* condition, const char* file, unsigned line, const char* function,
                             size_t character_bytes) __attribute__((noreturn));
}

// The host C library's assert macro calls this.
static __attribute__((noreturn)) POBI_DEVICE void __assert_fail(const char* condition, const char* file,
                                                                unsigned line, const char* function) {
  __assertfail(condition, file, line, function, sizeof(char));
}

static POBI_DEVICE void* memcpy(void* target, const void* source, size_t bytes) {
  return __builtin_memcpy(target, source, bytes);
}
static POBI_DEVICE void* memset(void* target, int byte, size_t bytes) {
  return __builtin_memset(target, byte, bytes);
}

static POBI_DEVICE long long clock64() { return __nvvm_read_ptx_sreg_clock64(); }
static POBI_DEVICE long clock() { return clock64(); }

#ifdef __CUDACC_RTC__
#ifndef NULL
#define NULL __null
#endif
#ifndef offsetof
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
#endif
