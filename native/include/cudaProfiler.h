/* cuProfilerStart and cuProfilerStop, which are generated with the driver's other calls. */
#pragma once

#include "cuda.h"
