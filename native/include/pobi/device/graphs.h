// What a kernel can do to the graph that runs it.
#pragma once

// The driver supplies it, as it does vprintf. The handle is a cudaGraphConditionalHandle.
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);
