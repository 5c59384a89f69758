/* cudaProfilerStart and cudaProfilerStop, which are generated with the runtime's other calls. */
#pragma once

#include "cuda_runtime_api.h"
