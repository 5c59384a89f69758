// What the core needs from a kind of hardware. Implementations are in native/devices/.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/commands.h"
#include "core/memory.h"
#include "core/word_operation.h"
#include "jit/client.h"

namespace pobi {

class Services;

// Where a device may offer less than CUDA allows. The defaults are the CPU's.
struct Abilities {
  uint32_t max_block_threads = UINT32_MAX;
  uint32_t max_shared_size = UINT32_MAX;  // for a block
  bool is_integrated = false;             // a GPU that has no memory of its own
  bool reaches_any_page = true;  // so virtual memory and shared pools can be made of the host's pages
  bool maps_host_memory = true;  // kernels reach pinned memory
  bool has_host_atomics = true;
  bool has_managed_memory = true;
  bool has_concurrent_managed_memory = true;
};

constexpr char kCpuKind[] = "cpu";

struct DeviceInfo {
  std::string kind;  // "cpu", "amd" or "opencl"
  std::string name;
  uint32_t processor_count;
  size_t total_memory;
  size_t cache_size;
  int number;  // the N of "cpu:N". Unlike an ordinal, it is the same whichever devices a process sees.
  Abilities abilities = {};

  bool is_cpu() const { return kind == kCpuKind; }
  std::string identifier() const { return kind + ":" + std::to_string(number); }
};

// A kernel compiled for a device.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual uint32_t static_shared_size() const = 0;

  // Throws if the compiled code cannot be launched so, though CUDA's limits allow it.
  virtual void check(const Geometry&) const {}

  // Called as a launch is queued or captured, for any compiling that should not be left until it runs.
  virtual void prepare(const Launch&) const {}

  // Whether it may wait for other blocks, on a device that cannot set a waiting block aside.
  virtual bool needs_resident_blocks() const { return false; }

  uint32_t fixed_stack_size = 0;  // unless it serves any
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual size_t free_memory() const = 0;
  virtual size_t used_memory() const = 0;  // by this process

  // Aligned to 512 bytes, and not cleared.
  virtual std::shared_ptr<void> allocate(size_t size, MemoryKind kind = MemoryKind::kDevice) = 0;

  // The same, for memory that may be shared with another process later. Nothing but commands may touch it,
  // so that its pages can be moved during `pause`.
  virtual std::shared_ptr<void> allocate_movable(size_t size) = 0;

  // Lets kernels reach the program's own memory for as long as the result is held. It points to where they
  // find it, and is null if they cannot.
  virtual std::shared_ptr<void> register_host(void* base, size_t size) = 0;

  // Says that the contents of something from `allocate` no longer matter, so that its pages can serve
  // others. The addresses stay valid.
  virtual void discard(void* base, size_t size) = 0;

  // Runs `action` at a moment when no command is touching the device's memory.
  virtual void pause(const std::function<void()>& action) = 0;

  // Whether its kernels can work on the memory of another device.
  virtual bool can_access(const Device& peer) const = 0;

  // With no `block`, the result serves any block shape.
  virtual std::shared_ptr<const Executable> load(jit::ModuleCode& code, const std::string& kernel,
                                                 std::optional<Shape> block, uint32_t stack_size) = 0;

  // These return when the work is done, and several streams may call them at once. An Error from them
  // ruins the context.
  virtual void run(const Launch& launch, Services& services) = 0;
  virtual void run(const Copy& copy) = 0;
  virtual void run(const Fill& fill) = 0;
  virtual void run(const WordOperation& operation, Services& services) = 0;
  virtual void run(const Routine& routine);

  // Runs commands for which `fits_in_batch` holds, in order. A device that is slow to answer says that it
  // `takes_batches`, and is then given all that a stream has ready, so that it need not stop between them.
  virtual void run(const std::vector<const Command*>& batch, Services& services);
  virtual bool takes_batches() const { return false; }

  // Whether a library of its vendor's can compute this. If so, a batch may hold it.
  virtual bool takes(const Gemm&) const { return false; }
  virtual std::optional<VendorConvolution::Plan> plan(const VendorConvolution&) const { return {}; }
};

// Throws not-supported, naming the feature and the device, unless the device `has` it.
void require_feature(bool has, const DeviceInfo& info, const char* feature);

}  // namespace pobi
