__constant__ int factor;
__managed__ int result = 1;

__device__ int scale(int value) { return factor * value; }
