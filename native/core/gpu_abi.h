// The contract between the core and kernels compiled for a GPU, whether as machine code or as OpenCL C.
// `pobi/targets/gpu/abi.py` is the compiler's side, and a test compares the two.
#pragma once

#include <cstdint>

namespace pobi {

// A kernel's first argument is passed by value: this, and then its parameters, unless the image has
// kParametersInMemory. Addresses are of device memory, unless a comment says otherwise.
struct GpuLaunch {
  uint64_t globals;     // the address of each global variable, by its slot
  uint64_t constants;   // the module's constant bank
  uint64_t parameters;  // with kParametersInMemory; aligned to 64 bytes
  uint64_t signals;     // GpuSignals, in host memory that the device can reach
  uint64_t next_block;  // with kTakesTickets: a 64-bit counter, which is zero before and after each launch
  uint64_t messages;    // with kPrints: GpuMessages
  uint64_t heap;        // with kAllocates: GpuHeap
  uint64_t grid_id;
  uint64_t grid_workspace;  // zero unless the launch is cooperative
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t constants_size;
  uint32_t dynamic_shared_size;
  uint32_t processor_count;
  uint32_t number;  // the host's choice, which a kernel that faults hands back
};

// Each word has plain stores from one side only, because not every bus carries atomic operations.
struct GpuSignals {
  uint32_t status;  // a KernelStatus from a thread that faults. Threads that poll then give up.
  uint32_t number;  // of the launch that faulted
  uint32_t cancel;  // from the host: threads that poll give up
  uint32_t reserved;
  uint64_t clock;  // from the host, while an image with kReadsHostClock runs: monotonic nanoseconds
};

struct GpuAssertion {
  uint64_t message, file, line, function;
  uint64_t block[3];
  uint64_t thread[3];
};

constexpr uint32_t kKeptAssertions = 32;

// `capacity` bytes follow, which start as zeros and receive printf's records, each aligned to 8. A record
// is its 64-bit size, the format with its zero, and each argument: a byte that gives its size, or 0 for a
// text, then its bytes and a zero.
struct GpuMessages {
  uint64_t used;  // past `capacity` once records have been dropped
  uint64_t capacity;
  uint64_t failures;
  GpuAssertion assertions[kKeptAssertions];
};

constexpr uint32_t kHeapUnit = 32;

// 32-bit words follow, which start as zeros and have a bit for each unit that is in use.
struct GpuHeap {
  uint64_t units;
  uint32_t unit_count;  // a multiple of 32, below 2^31
  uint32_t cursor;      // where the next search starts
};

enum GpuImageFlags : uint32_t {
  kRecurses = 1,            // it was compiled for one stack size
  kParametersInMemory = 2,  // they are too large for an argument, or the kernel takes their address
  kLinearBlock = 4,         // launch each block as one row of all its threads
  kSharedArgument = 8,      // OpenCL: a second argument is all the shared memory, static and dynamic
  kTakesTickets = 16,       // blocks may wait for earlier ones, so they number themselves as they start
  kPrints = 32,
  kAllocates = 64,
  kReadsHostClock = 128,
};

// An image is this header and `code_size` bytes: an AMD code object, or OpenCL C. The kernel in it is
// called "pobi_kernel".
struct GpuImageHeader {
  char magic[8];  // "pobigpu1"
  uint32_t code_size;
  uint32_t flags;
  uint32_t argument_size;
  uint32_t shared_size;  // static, with the compiler's own. Dynamic shared memory follows it.
  uint32_t local_size;   // for each thread
  uint32_t reserved;
};

}  // namespace pobi
