/* `pobi nvcc` defines __NVCC__, because programs and build systems test it to mean "this is CUDA".
   CCCL takes it to mean nvcc's own built-ins, and decides that in this header. */
#pragma GCC system_header
#ifdef __CUDA__
#include <cuda.h> /* Under clang, CCCL reads the compiler's version from CUDA_VERSION. */
#endif
#pragma push_macro("__NVCC__")
#undef __NVCC__
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")
