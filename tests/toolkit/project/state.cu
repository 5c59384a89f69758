#include "scale.h"

__constant__ int current_factor;
__managed__ int calls = 100;
