// Device memory while the sanitizer is on. Blocks lie far apart, and a freed block's addresses are not used
// again for a long time, so that a bad access hits no other block and can be traced to its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace pobi::cpu::sanitizer {

enum class Owner { kHost, kKernel };  // who asked for the block: cudaMalloc and its kin, or malloc

struct GuardedBlock {
  uint64_t start;
  uint64_t size;
  Owner owner;
  bool freed;

  // Zero for an address inside.
  uint64_t distance(uint64_t address) const;
};

// The block counts as freed once the result is dropped.
std::shared_ptr<void> allocate_guarded(size_t size, Owner owner);

// Nothing unless the address is in a block or in the space around one.
std::optional<GuardedBlock> nearest_block(uint64_t address);

// While this stays the same, what was live is still live.
uint64_t free_count();

}  // namespace pobi::cpu::sanitizer
