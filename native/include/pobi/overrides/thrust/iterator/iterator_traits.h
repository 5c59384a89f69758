/* In CUDA 13.0 nearly every Thrust header brings these with it, and programs count on that. The newer CCCL
   that pobi uses does not, but its algorithms and containers all include this header. */
#pragma once
#pragma GCC system_header
#include_next <thrust/iterator/iterator_traits.h>

#if THRUST_MAJOR_VERSION == 3 && THRUST_MINOR_VERSION > 0 /* The user may bring another version. */
#include <thrust/advance.h>
#include <thrust/distance.h>
#include <thrust/pair.h>
#include <thrust/tuple.h>
#endif
