// CUDA's math library, for clang in CUDA mode. It must be read before any standard C++ header.
#pragma once

#include "classification.h"
#include "functions.h"
#include "intrinsics.h"
#include "min_max.h"

#ifndef __CUDACC_RTC__
#include "host.h"
#endif
