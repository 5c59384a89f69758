// pobi-launch: <<<1, 32>>>([32] 0..999, [32])
__global__ void reverse(const int* x, int* y) { y[threadIdx.x] = x[31 - threadIdx.x]; }
