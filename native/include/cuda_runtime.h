#pragma once
#include "vector_functions.h"
#ifndef __CUDACC_RTC__
#include <cuda_runtime_api.h>
#endif
#ifdef __CUDA__
#include "pobi/device/builtin_variables.h"
#if __has_include("pobi/math/math.h")
#include "pobi/math/math.h"
#endif
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, __SIZE_TYPE__ shared_bytes = 0, void* stream = 0);
#endif
