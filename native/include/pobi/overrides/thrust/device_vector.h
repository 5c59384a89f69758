/* In CUDA 13.0 this header brings the others with it, and programs count on that. */
#pragma once
#pragma GCC system_header
#include_next <thrust/device_vector.h>

#if THRUST_MAJOR_VERSION == 3 && THRUST_MINOR_VERSION > 0 /* The user may bring another version. */
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/swap.h>
#include <thrust/zip_function.h>

#include <array>
#include <iostream>
#include <limits>
#endif
