/* The runtime API for C and C++ and, in a CUDA source, all that device code may use without an #include. */
#pragma once
#define __CUDA_RUNTIME_H__

#include "driver_types.h"
#include "vector_functions.h"

#ifdef __CUDA__
/* These come before the standard headers, whose using-declarations take only the overloads seen so far. */
#include "pobi/device/c_library.h"
#include "pobi/math/math.h"
#endif

#ifndef __CUDACC_RTC__
#include "channel_descriptor.h"
#include "cuda_runtime_api.h"
#include "driver_functions.h"
#ifdef __cplusplus
/* Programs wrap this header in extern "C", which templates cannot have. */
extern "C++" {
#include "pobi/compat/overloads.h"
#include "pobi/runtime/graphs.h"
#include "pobi/runtime/kernels.h"
#include "pobi/runtime/memory.h"
#include "pobi/runtime/occupancy.h"
}
#endif
#endif

#ifdef __CUDA__
#include "pobi/compat/warp.h"
#include "pobi/device/address_spaces.h"
#include "pobi/device/atomics.h"
#include "pobi/device/builtin_variables.h"
#include "pobi/device/cache_hints.h"
#include "pobi/device/clusters.h"
#include "pobi/device/cxx_library.h"
#include "pobi/device/graphs.h"
#include "pobi/device/integers.h"
#include "pobi/device/simd.h"
#include "pobi/device/surfaces.h"
#include "pobi/device/synchronization.h"
#include "pobi/device/textures.h"
#include "pobi/device/warp.h"
#include "pobi/wide_shift.h"
#endif
