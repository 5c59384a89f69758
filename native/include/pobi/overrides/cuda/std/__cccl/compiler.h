/* `pobi nvcc` defines __NVCC__, because programs and build systems test it to mean "this is CUDA".
   CCCL takes it to mean nvcc's own built-ins, and decides that in this header. */
#pragma GCC system_header
#pragma push_macro("__NVCC__")
#undef __NVCC__
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__NVCC__")
