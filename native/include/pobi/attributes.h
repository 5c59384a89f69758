/* CUDA's qualifiers. In a CUDA source they are clang's attributes; in plain C and C++ most mean nothing. */
#pragma once

#ifdef __CUDA__

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
/* clang ignores its own `managed` attribute in CUDA, so the compiler driver looks for this section. */
#define __managed__ __attribute__((device, section(".pobi_managed")))
#define __grid_constant__ __attribute__((grid_constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
/* __noinline__ is a keyword of clang's CUDA. */

#else

#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)

#endif

#define __forceinline__ __inline__ __attribute__((always_inline))
#define __inline_hint__ __inline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

/* Hints to NVIDIA's register allocator and front end, which have no counterpart here. */
#define __maxnreg__(registers)
#define __device_builtin__
#define __cudart_builtin__
#define __nv_pure__ __attribute__((pure))

/* Calling conventions, which only Windows has. */
#define CUDARTAPI
#ifndef CUDART_CB
#define CUDART_CB
#endif

/* How pobi's own headers declare their small functions. */
// With `nodebug`, a function's code counts as part of the caller's line, which is the one that a report
// should name.
#define POBI_DEVICE __device__ __forceinline__ __attribute__((nodebug))
#define POBI_HOST_DEVICE __host__ __device__ __forceinline__

/* CCCL uses all of NVTX if it finds the header, and ours has only markers and ranges. Under any compiler,
   CCCL reads this file first. */
#ifndef CCCL_DISABLE_NVTX
#define CCCL_DISABLE_NVTX
#endif

/* pobi has no cuda_fp6.h or cuda_fp4.h. CCCL would take another toolkit's, which do not fit our cuda_fp8.h.
 */
#ifndef CCCL_DISABLE_NVFP6_SUPPORT
#define CCCL_DISABLE_NVFP6_SUPPORT
#endif
