// The contract between the core and kernels compiled for the CPU.
// `pobi/targets/cpu/abi.py` is the compiler's side, and a test compares the two.
#pragma once

#include <cstdint>

namespace pobi {

// What every block of a launch shares.
struct KernelLaunch {
  const void* params;     // aligned to 64 bytes
  void* const* globals;   // the address of each global variable, by its slot
  const void* constants;  // the module's constant bank
  uint32_t constants_size;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t dynamic_shared_size;
  // Per thread, and a multiple of 16: the image's local_size, plus four times the stack limit if it has
  // kUsesStack. Programs size that limit for NVIDIA's stack frames, which can be smaller than ours.
  uint32_t local_size;
  uint32_t processor_count;
  uint64_t grid_id;
  void* grid_workspace;  // null unless the launch is cooperative
  void* check;           // the sanitizer's state, which the kernel does not look at
};

// What the threads of a cooperative launch find through %envreg1 and %envreg2.
struct GridWorkspace {
  uint32_t size = sizeof(GridWorkspace);
  uint32_t barrier = 0;
};

// Memory that one worker lends to each block it runs. It need not be cleared. Each area is aligned to
// 4096 bytes. Below, `threads` is the block's thread count rounded up to a multiple of 32.
struct KernelWorkspace {
  void* shared;  // the image's shared_size plus dynamic_shared_size
  void* local;   // threads * KernelLaunch::local_size
  void* frames;  // threads * the image's frame_size
  uint32_t processor;
  uint32_t resumes;  // nonzero to go on with the block that last returned kKernelPaused from this memory
};

enum KernelStatus : uint32_t {
  kKernelDone,
  kKernelTrap,
  kKernelAssert,
  kKernelBadCall,
  kKernelStackOverflow,
  kKernelDeadlock,
  kKernelOutsideSurface,
  kKernelPaused,  // pobi_idle asked for it
};

// Runs one block to its end. It expects the default floating-point environment (round to nearest,
// subnormals kept, exceptions masked) and up to 8 MB of stack.
using KernelEntry = KernelStatus (*)(const KernelLaunch*, const KernelWorkspace*, uint32_t block_x,
                                     uint32_t block_y, uint32_t block_z);

enum KernelImageFlags : uint32_t {
  kUsesStack = 1,  // it recurses
  kPolls = 2,      // it may wait for another block, so hand its blocks out one at a time, in order
};

// An image is this header, `import_count` KernelImports, then `code_size` bytes of position-independent
// code and constants. Copy the code to a page boundary, store each import's address at its `offset`,
// and make it read-only and executable. A sanitized kernel's table of sites follows the code.
struct KernelImageHeader {
  char magic[8];  // "pobicpu1"
  uint32_t code_size;
  uint32_t entry_offset;
  uint32_t import_count;
  uint32_t flags;
  uint32_t shared_size;
  uint32_t local_size;
  uint32_t frame_size;
  uint32_t reserved;
};

// An import is a function of libc or libm that LLVM chose to call (memset, fmaf, floor...), or one of:
//   uint64_t pobi_printf(const uint64_t* args)  and pobi_assert, pobi_malloc, pobi_free: one call per
//                                               thread, with the arguments of `Service` in pobi/ir/types.py
//   uint64_t pobi_clock()                       monotonic nanoseconds
//   uint32_t pobi_idle()                        called on each round in which a block's threads poll;
//                                               nonzero returns from the block with kKernelPaused
//   void pobi_sanitize(uint64_t site, uint32_t first_thread, uint32_t lanes, uint64_t operands[4][32])
//                                               one call for the lanes of a warp; results replace operands[0]
struct KernelImport {
  char name[60];  // ends in a zero byte
  uint32_t offset;
};

}  // namespace pobi
