/* Programs include this by name, but every CUDA source already has what it declares. */
#pragma once

#include "cuda_runtime.h"
