// new and delete in device code, and the standard headers that nvcc gives every source.
#pragma once

#include "c_library.h"

#ifndef __CUDACC_RTC__
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cmath>
#include <cstdlib>
#include <new>
#include <utility>
#endif

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-new-delete"

// Device code has no exceptions: with the heap exhausted, new gives a null pointer.
inline __device__ void* operator new(size_t bytes) { return malloc(bytes ? bytes : 1); }
inline __device__ void* operator new[](size_t bytes) { return operator new(bytes); }
inline __device__ void operator delete(void* pointer) noexcept { free(pointer); }
inline __device__ void operator delete[](void* pointer) noexcept { free(pointer); }
inline __device__ void operator delete(void* pointer, size_t) noexcept { free(pointer); }
inline __device__ void operator delete[](void* pointer, size_t) noexcept { free(pointer); }

inline __device__ void* operator new(size_t, void* place) noexcept { return place; }
inline __device__ void* operator new[](size_t, void* place) noexcept { return place; }
inline __device__ void operator delete(void*, void*) noexcept {}
inline __device__ void operator delete[](void*, void*) noexcept {}

#ifdef __CUDA_ARCH__
// The table of an abstract class names this for each pure virtual function.
extern "C" inline __device__ void __cxa_pure_virtual() { __builtin_trap(); }
#endif

#ifndef __CUDACC_RTC__
inline __device__ void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes);
}
inline __device__ void* operator new[](size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes);
}
inline __device__ void operator delete(void* pointer, const std::nothrow_t&) noexcept { free(pointer); }
inline __device__ void operator delete[](void* pointer, const std::nothrow_t&) noexcept { free(pointer); }

#ifdef __cpp_aligned_new
// The word before an over-aligned object holds the address that malloc gave.
inline __device__ void* operator new(size_t bytes, std::align_val_t alignment) {
  size_t step = size_t(alignment) < sizeof(void*) ? sizeof(void*) : size_t(alignment);
  char* block = static_cast<char*>(malloc(bytes + step));
  void** object =
      block ? reinterpret_cast<void**>(block + step - reinterpret_cast<size_t>(block) % step) : nullptr;
  if (object) object[-1] = block;
  return object;
}
inline __device__ void* operator new[](size_t bytes, std::align_val_t alignment) {
  return operator new(bytes, alignment);
}
inline __device__ void operator delete(void* pointer, std::align_val_t) noexcept {
  if (pointer) free(static_cast<void**>(pointer)[-1]);
}
inline __device__ void operator delete[](void* pointer, std::align_val_t alignment) noexcept {
  operator delete(pointer, alignment);
}
inline __device__ void operator delete(void* pointer, size_t, std::align_val_t alignment) noexcept {
  operator delete(pointer, alignment);
}
inline __device__ void operator delete[](void* pointer, size_t, std::align_val_t alignment) noexcept {
  operator delete(pointer, alignment);
}
#endif

#ifdef __GLIBCXX__
// libstdc++'s constexpr functions, such as std::array's operator[], call these when a precondition fails.
namespace std {
inline __device__ void __glibcxx_assert_fail() { __builtin_trap(); }
[[noreturn]] inline __device__ void __glibcxx_assert_fail(const char* file, int line, const char* function,
                                                          const char* condition) noexcept {
  __assert_fail(condition, file, line, function);
}
}  // namespace std
#endif
#endif

#pragma clang diagnostic pop
