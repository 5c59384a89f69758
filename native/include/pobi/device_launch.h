/* With relocatable device code, clang reads <<<>>> in any lambda as a possible launch from device code, and
   looks these up. Nothing defines them, and `pobi nvcc` refuses device code that really calls them. */
#pragma once

extern "C" __device__ void* cudaGetParameterBuffer(size_t alignment, size_t size);
extern "C" __device__ cudaError_t cudaLaunchDevice(void* kernel, void* parameters, dim3 grid, dim3 block,
                                                   unsigned shared_bytes = 0, cudaStream_t stream = 0);
