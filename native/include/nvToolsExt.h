/* The name that NVTX had before its version 3. */
#pragma once

#include "nvtx3/nvToolsExt.h"
