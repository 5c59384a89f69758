// The ways in which host code can reach a managed variable.
#include <cassert>
#include <cstdint>

struct Record {
  char tag;
  float samples[4];
};

__managed__ int counter = 5;
static __device__ __managed__ Record record;
namespace inner {
__managed__ double table[3] = {1, 2, 3};
}

__global__ void update() {
  counter *= 2;
  record.samples[2] += inner::table[1];
}

__global__ void add_one(int* value) { ++*value; }

// This runs before main.
static const int at_start = [] {
  add_one<<<1, 1>>>(&counter);
  cudaDeviceSynchronize();
  return counter;
}();

int main(int count, char**) {
  assert(at_start == 6);
  record.samples[2] = 10;
  update<<<1, 1>>>();
  assert(cudaDeviceSynchronize() == cudaSuccess);
  assert(counter == 12 && record.samples[2] == 12);

  struct {
    const char* name;
    void* addresses[2];
  } listed = {"a, b]", {&counter, &inner::table[2]}};
  assert(*static_cast<int*>(listed.addresses[0]) == 12 && *static_cast<double*>(listed.addresses[1]) == 3);

  double& chosen = count > 5 ? inner::table[0] : inner::table[1];
  assert(chosen == 2);
  assert(reinterpret_cast<uintptr_t>(&record.samples[1]) - reinterpret_cast<uintptr_t>(&record) == 8);

  int value = 7;
  assert(cudaMemcpyToSymbol(counter, &value, sizeof value) == cudaSuccess && counter == 7);
  cudaPointerAttributes attributes;
  cudaPointerGetAttributes(&attributes, &counter);
  assert(attributes.type == cudaMemoryTypeManaged);
}
