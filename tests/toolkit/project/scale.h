#pragma once

// Multiplies each value by a factor, on the device, and returns how many calls there have been.
int scale_on_device(int* values, int count, int factor);

#ifdef __CUDACC__
extern __constant__ int current_factor;
extern __managed__ int calls;
__device__ int scaled(int value);
#endif
