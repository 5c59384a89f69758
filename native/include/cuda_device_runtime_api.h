/* Programs include this by name. Device code cannot call the runtime, so only the host's calls are declared.
 */
#pragma once

#include "cuda_runtime_api.h"
