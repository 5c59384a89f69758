// The sizes that a compute capability promises to programs.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/device.h"

namespace pobi {

constexpr uint32_t kWarpSize = 32;
constexpr uint32_t kMaxBlockThreads = 1024;
constexpr Shape kMaxBlock{1024, 1024, 64};
constexpr Shape kMaxGrid{0x7fffffff, 65535, 65535};
constexpr uint32_t kDefaultSharedSize = 48 << 10;  // a kernel must ask for more than this
constexpr uint32_t kMaxStackSize = 512 << 10;
constexpr int kLeastStreamPriority = 0;
constexpr int kGreatestStreamPriority = -5;
constexpr uint32_t kMaxAccessPolicyWindow = 128 << 20;

// As on a GPU, programs may ask to set aside three quarters of the cache.
constexpr size_t max_persisting_size(size_t cache_size) { return cache_size / 4 * 3; }

struct ProcessorLimits {
  uint32_t threads;
  uint32_t blocks;
  uint32_t shared_size;
  uint32_t block_shared_size;     // the most that a kernel can ask for
  uint32_t reserved_shared_size;  // counted against each block
};

// From the CUDA C++ Programming Guide, "Technical Specifications per Compute Capability".
constexpr ProcessorLimits processor_limits(uint32_t capability) {
  if (capability < 70) return {2048, 32, 64 << 10, 48 << 10, 0};
  if (capability < 75) return {2048, 32, 96 << 10, 96 << 10, 0};
  if (capability < 80) return {1024, 16, 64 << 10, 64 << 10, 0};
  if (capability == 80) return {2048, 32, 164 << 10, 163 << 10, 1 << 10};
  if (capability == 87) return {1536, 16, 164 << 10, 163 << 10, 1 << 10};
  if (capability < 89) return {1536, 16, 100 << 10, 99 << 10, 1 << 10};
  if (capability >= 90 && capability < 110) return {2048, 32, 228 << 10, 227 << 10, 1 << 10};
  return {1536, 24, 100 << 10, 99 << 10, 1 << 10};
}

// The same, cut down to what a device has.
constexpr ProcessorLimits processor_limits(uint32_t capability, const Abilities& abilities) {
  ProcessorLimits limits = processor_limits(capability);
  if (abilities.max_shared_size >= limits.block_shared_size) return limits;
  return {limits.threads, limits.blocks, abilities.max_shared_size, abilities.max_shared_size, 0};
}

constexpr uint32_t default_shared_size(const Abilities& abilities) {
  return std::min(kDefaultSharedSize, abilities.max_shared_size);
}

constexpr uint32_t max_block_threads(const Abilities& abilities) {
  return std::min(kMaxBlockThreads, abilities.max_block_threads);
}

}  // namespace pobi
