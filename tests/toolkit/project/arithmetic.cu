// Only device code refers to this file, which is a member of a static library.
#include "scale.h"

__device__ int scaled(int value) { return current_factor * value; }
