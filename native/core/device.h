// What the core needs from a kind of hardware. Implementations are in native/devices/.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/commands.h"
#include "core/word_operation.h"
#include "jit/client.h"

namespace pobi {

class Services;

struct DeviceInfo {
  std::string name;
  uint32_t processor_count;
  size_t total_memory;
  size_t cache_size;
  int number;  // the N of "cpu:N". Unlike an ordinal, it is the same whichever devices a process sees.
  std::array<uint8_t, 16> uuid;
};

// A kernel compiled for a device.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual uint32_t static_shared_size() const = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual size_t free_memory() const = 0;
  virtual size_t used_memory() const = 0;  // by this process

  // Aligned to 512 bytes, and not cleared.
  virtual std::shared_ptr<void> allocate(size_t size) = 0;

  // The same, for memory that may be shared with another process later. Nothing but commands may touch it,
  // so that its pages can be moved during `pause`.
  virtual std::shared_ptr<void> allocate_movable(size_t size) = 0;

  // Says that the contents of something from `allocate` no longer matter, so that its pages can serve
  // others. The addresses stay valid.
  virtual void discard(void* base, size_t size) = 0;

  // Runs `action` at a moment when no command is touching the device's memory.
  virtual void pause(const std::function<void()>& action) = 0;

  // Whether its kernels can work on the memory of another device.
  virtual bool can_access(const Device& peer) const = 0;

  // With no `block`, the result serves any block shape.
  virtual std::shared_ptr<const Executable> load(jit::ModuleCode& code, const std::string& kernel,
                                                 std::optional<Shape> block) = 0;

  // These return when the work is done, and several streams may call them at once. An Error from them
  // ruins the context.
  virtual void run(const Launch& launch, Services& services) = 0;
  virtual void run(const Copy& copy) = 0;
  virtual void run(const Fill& fill) = 0;
  virtual void run(const WordOperation& operation, Services& services) = 0;
};

}  // namespace pobi
