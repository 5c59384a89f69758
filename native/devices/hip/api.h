// The part of AMD's HIP runtime that pobi uses, which is the same in ROCm 6 and 7. The names are AMD's, and
// tests/devices/test_declarations.py compares each line with AMD's headers.
#pragma once

#include <cstddef>

namespace pobi::hip {

using hipError_t = int;
using hipMemcpyKind = int;
using hipFunction_attribute = int;
using hipDeviceptr_t = void*;
using hipStream_t = struct StreamObject*;
using hipModule_t = struct ModuleObject*;
using hipFunction_t = struct FunctionObject*;

constexpr hipError_t hipSuccess = 0;
constexpr hipError_t hipErrorOutOfMemory = 2;
constexpr hipError_t hipErrorNoDevice = 100;
constexpr hipError_t hipErrorInvalidDevice = 101;
constexpr hipError_t hipErrorInvalidImage = 200;
constexpr hipError_t hipErrorNoBinaryForGpu = 209;
constexpr hipError_t hipErrorIllegalAddress = 700;
constexpr hipError_t hipErrorLaunchOutOfResources = 701;
constexpr hipError_t hipErrorHostMemoryAlreadyRegistered = 712;
constexpr hipError_t hipErrorLaunchFailure = 719;
constexpr hipMemcpyKind hipMemcpyDefault = 4;
constexpr hipFunction_attribute HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
constexpr unsigned hipStreamNonBlocking = 1;
constexpr unsigned hipMemAttachGlobal = 1;
constexpr unsigned hipHostMallocPortable = 1;
constexpr unsigned hipHostMallocMapped = 2;
constexpr unsigned hipHostMallocCoherent = 0x40000000;
constexpr unsigned hipHostRegisterPortable = 1;
constexpr unsigned hipHostRegisterMapped = 2;
constexpr size_t HIP_LAUNCH_PARAM_BUFFER_POINTER = 1;
constexpr size_t HIP_LAUNCH_PARAM_BUFFER_SIZE = 2;
constexpr size_t HIP_LAUNCH_PARAM_END = 3;

struct hipDeviceProp_tR0600 {
  char name[256];
  char skipped_1[32];
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  char skipped_2[4];
  int warpSize;
  char skipped_3[8];
  int maxThreadsPerBlock;
  char skipped_4[64];
  int multiProcessorCount;
  char skipped_5[4];
  int integrated;
  int canMapHostMemory;
  char skipped_6[212];
  int l2CacheSize;
  char skipped_7[44];
  int hostNativeAtomicSupported;
  char skipped_8[8];
  int concurrentManagedAccess;
  char skipped_9[480];
  char gcnArchName[256];
  char skipped_10[56];
};

// Throws if the library lacks it.
void* find_symbol(void* library, const char* name);

template <class Signature>
struct Entry;

template <class Result, class... Arguments>
struct Entry<Result(Arguments...)> {
  Entry(void* library, const char* symbol)
      : name(symbol), function(reinterpret_cast<Result (*)(Arguments...)>(find_symbol(library, symbol))) {}

  Result operator()(Arguments... arguments) const { return function(arguments...); }

  const char* const name;
  Result (*const function)(Arguments...);
};

#define POBI_HIP_ENTRY(name, ...) \
  const Entry<__VA_ARGS__> name { library, #name }

struct Api {
  void* const library;

  POBI_HIP_ENTRY(hipRuntimeGetVersion, hipError_t(int*));
  POBI_HIP_ENTRY(hipInit, hipError_t(unsigned));
  POBI_HIP_ENTRY(hipGetErrorString, const char*(hipError_t));
  POBI_HIP_ENTRY(hipGetDeviceCount, hipError_t(int*));
  POBI_HIP_ENTRY(hipGetDevicePropertiesR0600, hipError_t(hipDeviceProp_tR0600*, int));
  POBI_HIP_ENTRY(hipSetDevice, hipError_t(int));
  POBI_HIP_ENTRY(hipMemGetInfo, hipError_t(size_t*, size_t*));
  POBI_HIP_ENTRY(hipMalloc, hipError_t(void**, size_t));
  POBI_HIP_ENTRY(hipMallocManaged, hipError_t(void**, size_t, unsigned));
  POBI_HIP_ENTRY(hipFree, hipError_t(void*));
  POBI_HIP_ENTRY(hipHostMalloc, hipError_t(void**, size_t, unsigned));
  POBI_HIP_ENTRY(hipHostFree, hipError_t(void*));
  POBI_HIP_ENTRY(hipHostRegister, hipError_t(void*, size_t, unsigned));
  POBI_HIP_ENTRY(hipHostGetDevicePointer, hipError_t(void**, void*, unsigned));
  POBI_HIP_ENTRY(hipHostUnregister, hipError_t(void*));
  POBI_HIP_ENTRY(hipStreamCreateWithFlags, hipError_t(hipStream_t*, unsigned));
  POBI_HIP_ENTRY(hipStreamSynchronize, hipError_t(hipStream_t));
  POBI_HIP_ENTRY(hipMemcpyAsync, hipError_t(void*, const void*, size_t, hipMemcpyKind, hipStream_t));
  POBI_HIP_ENTRY(hipMemcpy2DAsync,
                 hipError_t(void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind, hipStream_t));
  POBI_HIP_ENTRY(hipMemsetD8Async, hipError_t(hipDeviceptr_t, unsigned char, size_t, hipStream_t));
  POBI_HIP_ENTRY(hipMemsetD16Async, hipError_t(hipDeviceptr_t, unsigned short, size_t, hipStream_t));
  POBI_HIP_ENTRY(hipMemsetD32Async, hipError_t(hipDeviceptr_t, int, size_t, hipStream_t));
  POBI_HIP_ENTRY(hipModuleLoadData, hipError_t(hipModule_t*, const void*));
  POBI_HIP_ENTRY(hipModuleGetFunction, hipError_t(hipFunction_t*, hipModule_t, const char*));
  POBI_HIP_ENTRY(hipModuleUnload, hipError_t(hipModule_t));
  POBI_HIP_ENTRY(hipFuncGetAttribute, hipError_t(int*, hipFunction_attribute, hipFunction_t));
  POBI_HIP_ENTRY(hipModuleLaunchKernel,
                 hipError_t(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned, hipStream_t, void**, void**));

  // Throws, naming the call.
  void check(hipError_t result, const char* call) const;

  template <class Signature, class... Arguments>
  void call(const Entry<Signature>& entry, Arguments... arguments) const {
    check(entry(arguments...), entry.name);
  }
};

#undef POBI_HIP_ENTRY

// Opens the library the first time, and throws if there is none that serves.
const Api& api();

}  // namespace pobi::hip
