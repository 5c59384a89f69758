// nvcuda::wmma: matrix products that a warp computes together.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"
#include "cuda_runtime.h"

#ifdef __CUDA__
#include "pobi/matrix/fragment.h"
#include "pobi/matrix/instructions.h"
#endif
