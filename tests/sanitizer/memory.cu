// Bad accesses, and their correct twins.
#include <cuda.h>

#include <cstdlib>

#include "cases.h"

template <class T>
__global__ void poke(T* data, long long index) {
  data[index + threadIdx.x] = T{};  // @poke
}
__global__ void peek(const int* data, int index, int* out) {
  *out = data[index];  // @peek
}

__global__ void scale(float* data, int count) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) data[index] = 2;  // @scale
}
CASE(past_the_end) { scale<<<4, 256>>>(zeroed<float>(1000), bug ? 1024 : 1000); }
CASE(one_byte_past) { poke<<<1, 1>>>(zeroed<char>(13), 12 + bug); }
CASE(before_the_start) { peek<<<1, 1>>>(zeroed(8), bug ? -3 : 0, zeroed(1)); }
CASE(far_past) { peek<<<1, 1>>>(zeroed(8), bug ? 10008 : 7, zeroed(1)); }
CASE(straddling) { poke<<<1, 1>>>((int4*)zeroed<char>(bug ? 24 : 32), 1); }
CASE(misaligned) { peek<<<1, 1>>>((int*)(zeroed<char>(16) + (bug ? 2 : 4)), 0, zeroed(1)); }
CASE(misaligned_vector) { poke<<<1, 1>>>((int4*)(zeroed(16) + (bug ? 2 : 4)), 0); }
CASE(null_pointer) { peek<<<1, 1>>>(bug ? nullptr : zeroed(4), 3, zeroed(1)); }
CASE(wild_pointer) { peek<<<1, 1>>>(bug ? (int*)0xdead00000000beec : zeroed(1), 0, zeroed(1)); }

CASE(host_pointer) {
  alignas(4096) static int host[1024];
  host[0] = 7;
  if (!bug) cudaHostRegister(host, sizeof host, cudaHostRegisterDefault);
  poke<<<1, 1>>>(host, 0);
  cudaDeviceSynchronize();
  if (host[0] != (bug ? 7 : 0)) std::printf("the host's memory holds %d\n", host[0]);
}

// The parameters are in the host's heap, so what lies just after them is host memory.
extern "C" __global__ void beside_parameters(int bug, int* out) {
  int* parameters;
  asm("{ mov.u64 %0, beside_parameters_param_0; cvta.param.u64 %0, %0; }" : "=l"(parameters));
  int* target = bug ? parameters + 8 : out;
  asm volatile("st.global.u32 [%0], 0;" ::"l"(target) : "memory");  // @beside
}
CASE(host_pointer_near_parameters) { beside_parameters<<<1, 1>>>(bug, zeroed(1)); }

CASE(managed) {
  int* data;
  cudaMallocManaged(&data, 40);
  poke<<<1, 1>>>(data, 9 + bug);
}
CASE(pinned) {
  int* data;
  cudaMallocHost(&data, 40);
  poke<<<1, 1>>>(data, 9 + bug);
}
CASE(pool) {
  int* data;
  cudaMallocAsync(&data, 40, 0);
  poke<<<1, 1>>>(data, 9 + bug);
  cudaFreeAsync(data, 0);
}
CASE(unmapped) {
  const size_t size = 2 << 20;
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle pages;
  CUdeviceptr start;
  cudaFree(nullptr);
  cuMemAddressReserve(&start, 2 * size, 0, 0, 0);
  cuMemCreate(&pages, size, &properties, 0);
  cuMemMap(start, size, 0, pages, 0);
  cuMemSetAccess(start, size, &access, 1);
  poke<<<1, 1>>>((char*)start, size - 1 + bug);
}

CASE(after_free) {
  int* data = zeroed(100);
  if (bug) cudaFree(data);
  peek<<<1, 1>>>(data, 2, zeroed(100));
}
CASE(after_free_async) {
  int *data, *next;
  cudaMallocAsync(&data, 400, 0);
  cudaFreeAsync(data, 0);
  cudaMallocAsync(&next, 400, 0);
  poke<<<1, 1>>>(bug ? data : next, 0);
  cudaFreeAsync(next, 0);
}

__global__ void heap(int last, int use_freed, int free_again, int shift) {
  volatile int* block = (int*)malloc(40);
  block[last] = 1;                    // @heap_write
  free((int*)block + shift);          // @heap_free
  if (use_freed) block[0] = 2;        // @heap_stale
  if (free_again) free((int*)block);  // @heap_again
}
CASE(heap_overrun) { heap<<<1, 2>>>(9 + bug, 0, 0, 0); }
CASE(heap_after_free) { heap<<<1, 2>>>(9, bug, 0, 0); }
CASE(heap_double_free) { heap<<<1, 2>>>(9, 0, bug, 0); }
CASE(heap_inner_free) { heap<<<1, 2>>>(9, 0, 0, bug); }

__device__ int table[10];
__constant__ int weights[4], other_weights[4];
struct Row {
  int values[6];
};

__global__ void areas(int* out, int global, int constant, int shared, int dynamic, int local) {
  __shared__ int first[8], second[8];
  extern __shared__ int sized_at_launch[];
  volatile int own[5] = {};
  table[global] = 1;           // @variable
  out[0] = weights[constant];  // @constant
  first[shared] = 2;           // @shared
  second[0] = other_weights[0];
  sized_at_launch[dynamic] = 3;  // @dynamic
  own[local] = 4;                // @local
  __syncthreads();
  out[1] = first[7] + second[out[0]] + sized_at_launch[0] + own[0];
}
CASE(variable) { areas<<<1, 1, 12>>>(zeroed(2), 9 + bug, 3, 7, 2, 4); }
CASE(constant) { areas<<<1, 1, 12>>>(zeroed(2), 9, 3 + bug, 7, 2, 4); }
CASE(shared) { areas<<<1, 1, 12>>>(zeroed(2), 9, 3, 7 + bug, 2, 4); }
CASE(dynamic_shared) { areas<<<1, 1, 12>>>(zeroed(2), 9, 3, 7, 2 + bug, 4); }
CASE(local) { areas<<<1, 1, 12>>>(zeroed(2), 9, 3, 7, 2, bug ? 400 : 4); }

__global__ void parameter(const __grid_constant__ Row row, int* out) {
  *out = row.values[*out];  // @parameter
}
CASE(parameter) {
  int* index = zeroed(1);
  cudaMemset(index, bug ? 9 : 0, 1);
  parameter<<<1, 1>>>(Row{}, index);
}

// The pointer goes through memory, so that no compiler can tell which space it is in.
__global__ void generic(int* volatile* slots, int is_local, int index) {
  __shared__ int shared[16];
  int own[16];
  slots[threadIdx.x] = is_local ? own : shared;
  if (threadIdx.x == 0) slots[0][index] = 1;  // @generic
}
CASE(generic_shared) { generic<<<1, 32>>>(zeroed<int*>(32), 0, 15 + bug); }
CASE(generic_local) { generic<<<1, 32>>>(zeroed<int*>(32), 1, bug ? 200 : 15); }

__global__ void count(int* bins, int bin) {
  atomicAdd(&bins[bin], 1);  // @atomic
}
CASE(atomic) { count<<<2, 32>>>(zeroed(4), 3 + bug); }

__global__ void say(const char* text) {
  printf("%s", text);  // @say
}
CASE(unended_text) {
  char* text = zeroed<char>(8);
  cudaMemset(text, bug ? 'x' : 0, 8);
  say<<<1, 1>>>(text);
}

__global__ void seek(const int* data, int* out) {
  int index = 0;
  while (data[index] == 0) ++index;  // @seek
  *out = index;
}
CASE(endless_search) {
  int* data = zeroed(4);
  cudaMemset(data + 3, !bug, 1);
  seek<<<1, 1>>>(data, zeroed(1));
}

__global__ void raise_flag(volatile int* flag, int index) {
  if (threadIdx.x == 32) flag[index] = 1;  // @signal
  while (!*flag) continue;
}
CASE(lost_signal) { raise_flag<<<1, 64>>>(zeroed(1), bug); }

__global__ void matrix_rows(int* out, int skew) {
  __shared__ __align__(16) short tile[8][16];
  unsigned row = __cvta_generic_to_shared(&tile[threadIdx.x % 8][skew]);
  int word;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(word) : "r"(row));  // @rows
  out[threadIdx.x] = word;
}
CASE(matrix_rows) { matrix_rows<<<1, 32>>>(zeroed(32), bug ? 4 : 8); }

CASE(exit_without_waiting) {
  poke<<<1, 1>>>(zeroed(1), bug);
  if (bug) std::exit(0);
}
CASE(own_status) {
  poke<<<1, 1>>>(zeroed(1), bug);
  if (bug) std::exit(3);
}
