// What a vendor's runtime must do to be a device. Streams, faults, kernels' arguments and the sharing out of
// memory are the same for all of them, and are in this folder. Failures are thrown as `Error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/commands.h"

namespace pobi::gpu {

// Kernels and the host use the same addresses for each of these.
enum class Memory {
  kDevice,   // the host reaches it only through a Queue
  kHost,     // the host's own, which kernels reach while it uses it too
  kManaged,  // it may move to whichever side uses it
};

constexpr size_t kAlignment = 512;

// A kernel that the driver has loaded.
class Program {
 public:
  virtual ~Program() = default;
  virtual uint32_t max_threads() const = 0;  // in a block, given the registers that it needs
};

struct Dispatch {
  const Program& program;
  Shape grid;
  Shape block;
  const void* argument;  // read before `launch` returns
  size_t argument_size;
  uint32_t shared_size;  // what the code does not declare itself
  bool has_shared_argument;
};

// Runs work in order. Nothing is sure to have started, or to have read the host's memory, until `finish`.
// One thread uses a queue at a time, and different queues do not wait for each other.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void launch(const Dispatch& dispatch) = 0;

  // Either side may be any memory, the host's ordinary memory too. They do not overlap.
  virtual void copy(void* to, const void* from, size_t size) = 0;

  virtual void copy_rows(Region to, Region from, size_t width, size_t height) {
    for (size_t row = 0; row < height; ++row) {
      copy(to.base + row * to.pitch, from.base + row * from.pitch, width);
    }
  }

  // `size` is in bytes, and an element has 1, 2 or 4.
  virtual void fill(void* to, size_t size, uint32_t value, uint32_t element_size) = 0;

  // Only for what the driver `takes`, or has a `plan` for.
  virtual void multiply(const Gemm& gemm) = 0;
  virtual void convolve(const VendorConvolution&) { throw Error(Status::kNotSupported); }

  virtual void finish() = 0;
};

// One open device. Any thread may call it.
class Driver {
 public:
  virtual ~Driver() = default;

  // Aligned to kAlignment and not cleared, or null if there is no room. It may be slow, and freeing the
  // result may wait for every queue. Ask only for the kinds that the device's `Abilities` promise.
  virtual std::shared_ptr<void> allocate(Memory memory, size_t size) = 0;

  // Lets kernels reach the program's own memory for as long as the result is held. It points to where they
  // find it, and is null if they cannot.
  virtual std::shared_ptr<void> register_host(void* base, size_t size) = 0;

  // What all processes together have left, if the driver says.
  virtual std::optional<size_t> free_memory() = 0;

  // `code` comes from the compiler, and `kernel` is for messages.
  virtual std::unique_ptr<Program> load(const std::string& code, const std::string& kernel) = 0;

  virtual std::unique_ptr<Queue> create_queue() = 0;

  // Whether the vendor's library is installed, and can compute this.
  virtual bool takes(const Gemm& gemm) = 0;
  virtual std::optional<VendorConvolution::Plan> plan(const VendorConvolution&) { return {}; }
};

}  // namespace pobi::gpu
