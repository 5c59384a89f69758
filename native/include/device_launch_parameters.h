/* Programs include this by name, but every CUDA source already has what it declares. */
#pragma once

#include "cuda_runtime.h"

#ifndef __CUDA__
/* So that editors, and host compilers that meet an unused kernel, can parse it. */
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
extern const int warpSize;
#endif
