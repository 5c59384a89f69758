// The C++ forms of the occupancy calls, and the search for the block size that fills a device best.
#pragma once

#include <cuda_runtime_api.h>

template <class Kernel>
inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel kernel, int block_size,
                                                                 size_t shared_bytes) {
  return ::cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, block_size,
                                                         shared_bytes);
}

template <class Kernel>
inline cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Kernel kernel,
                                                                          int block_size, size_t shared_bytes,
                                                                          unsigned flags) {
  return ::cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void*)kernel, block_size,
                                                                  shared_bytes, flags);
}

template <class _Tp>
inline cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, _Tp* kernel, int blocks,
                                                             int block_size) {
  return ::cudaOccupancyAvailableDynamicSMemPerBlock(bytes, (const void*)kernel, blocks, block_size);
}

template <class _Tp>
inline cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, _Tp* kernel,
                                                        const cudaLaunchConfig_t* config) {
  return ::cudaOccupancyMaxPotentialClusterSize(size, (const void*)kernel, config);
}

template <class _Tp>
inline cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, _Tp* kernel,
                                                  const cudaLaunchConfig_t* config) {
  return ::cudaOccupancyMaxActiveClusters(clusters, (const void*)kernel, config);
}

namespace __pobi {
struct fixed_shared_bytes {
  size_t bytes;
  size_t operator()(int) const { return bytes; }
};

inline cudaError_t count_multiprocessors(int* count) {
  int device = 0;
  cudaError_t status = ::cudaGetDevice(&device);
  return status == cudaSuccess ? ::cudaDeviceGetAttribute(count, cudaDevAttrMultiProcessorCount, device)
                               : status;
}
}  // namespace __pobi

// Of the block sizes that keep the most threads resident, this chooses the largest.
template <class SharedBytes, class Kernel>
inline cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int* grid_size, int* block_size,
                                                                           Kernel kernel,
                                                                           SharedBytes shared_bytes,
                                                                           int limit = 0,
                                                                           unsigned flags = 0) {
  if (!grid_size || !block_size || !(const void*)kernel) return cudaErrorInvalidValue;
  int multiprocessors = 0;
  cudaFuncAttributes attributes;
  cudaError_t status = __pobi::count_multiprocessors(&multiprocessors);
  if (status == cudaSuccess) status = ::cudaFuncGetAttributes(&attributes, (const void*)kernel);
  if (status != cudaSuccess) return status;
  if (limit <= 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;

  int best_size = 0, best_blocks = 0;
  for (int size = limit; size > 0; size = (size - 1) / 32 * 32) {
    int blocks = 0;
    status = ::cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, (const void*)kernel, size,
                                                                      (size_t)shared_bytes(size), flags);
    if (status != cudaSuccess) return status;
    if (blocks * size > best_blocks * best_size) {
      best_size = size;
      best_blocks = blocks;
    }
  }
  *grid_size = best_blocks * multiprocessors;
  *block_size = best_size;
  return cudaSuccess;
}

template <class SharedBytes, class Kernel>
inline cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* grid_size, int* block_size,
                                                                  Kernel kernel, SharedBytes shared_bytes,
                                                                  int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid_size, block_size, kernel, shared_bytes,
                                                                 limit);
}

template <class Kernel>
inline cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int* grid_size, int* block_size, Kernel kernel,
                                                               size_t shared_bytes = 0, int limit = 0,
                                                               unsigned flags = 0) {
  __pobi::fixed_shared_bytes fixed = {shared_bytes};
  return cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid_size, block_size, kernel, fixed, limit,
                                                                 flags);
}

template <class Kernel>
inline cudaError_t cudaOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, Kernel kernel,
                                                      size_t shared_bytes = 0, int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeWithFlags(grid_size, block_size, kernel, shared_bytes, limit);
}
