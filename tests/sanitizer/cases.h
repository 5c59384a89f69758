// `program NAME` runs one case with its bug, and `program` runs every case without. Each prints the error
// that CUDA gave and returns 0 all the same. A comment such as `// @name` marks a line that a report must
// name.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <vector>

struct Case {
  const char* name;
  void (*run)(int bug);
};

inline std::vector<Case>& cases() {
  static std::vector<Case> all;
  return all;
}

#define CASE(name)                                                                 \
  static void run_##name(int bug);                                                 \
  static const bool added_##name = (cases().push_back({#name, run_##name}), true); \
  static void run_##name(int bug)

template <class T = int>
T* zeroed(size_t count) {
  T* memory;
  cudaMalloc(&memory, count * sizeof(T));
  cudaMemset(memory, 0, count * sizeof(T));
  return memory;
}

int main(int argc, char** argv) {
  for (const Case& each : cases()) {
    if (argc > 1 && std::strcmp(argv[1], each.name) != 0) continue;
    each.run(argc > 1);
    cudaError_t error = cudaDeviceSynchronize();
    if (argc > 1 || error != cudaSuccess) std::printf("%s: %s\n", each.name, cudaGetErrorName(error));
  }
  return 0;
}
