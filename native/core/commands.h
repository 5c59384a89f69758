// The work that a stream can hold. A command is a plain value that owns what it needs in order to run.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/gemm.h"
#include "core/status.h"
#include "core/vendor_convolution.h"
#include "core/word_operation.h"

namespace pobi {

class Context;
class Executable;
class Function;
class Stream;

namespace trace {
struct Subject;
}

using Shape = std::array<uint32_t, 3>;

inline uint64_t volume(const Shape& shape) { return uint64_t{shape[0]} * shape[1] * shape[2]; }

// The moment at which a stream has finished its first `count` commands. With no stream, the distant past.
struct Point {
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;

  bool reached() const;
  void wait() const;
};

struct Geometry {
  Shape grid;
  Shape block;
  size_t dynamic_shared_size;
  bool cooperative = false;  // all blocks run at once, and may wait for each other
};

// Where the variables of one loaded module are.
struct ModuleMemory {
  std::vector<void*> globals;  // by slot
  char* table = nullptr;       // the same in a GPU's memory
  char* constants = nullptr;
  uint32_t constants_size = 0;
  std::vector<std::shared_ptr<void>> storage;
};

struct Copy;

struct Launch {
  std::shared_ptr<const Executable> executable;
  std::shared_ptr<const ModuleMemory> memory;
  Geometry geometry;
  uint32_t stack_size;
  std::string parameters;
  std::shared_ptr<Function> function = nullptr;    // for those who inspect the command
  std::shared_ptr<const Copy> snapshot = nullptr;  // runs first; see core/snapshot.h
  std::shared_ptr<const trace::Subject> traced = nullptr;
  std::shared_ptr<const Launch> tuned = nullptr;  // runs instead; see core/tuned.h

  const Launch& to_run() const { return tuned ? *tuned : *this; }
};

constexpr size_t kMaxParameterSize = 32764;

struct Extent {
  size_t width;  // in bytes
  size_t height = 1;
  size_t depth = 1;

  size_t rows() const { return height * depth; }
};

// Rows of bytes. Linear memory is one row.
struct Region {
  char* base;
  size_t pitch = 0;
  size_t slice_pitch = 0;

  char* row(size_t index, const Extent& extent) const {
    return base + index / extent.height * slice_pitch + index % extent.height * pitch;
  }
};

struct Copy {
  Region to;
  Region from;
  Extent extent;
  std::shared_ptr<void> staging = nullptr;  // holds `from`, when that is a snapshot of the host's memory
};

struct Fill {
  Region to;
  Extent extent;
  uint32_t value;
  uint32_t element_size;  // 1, 2 or 4
};

// Keeps memory alive until the work before it is done.
struct Release {
  std::shared_ptr<void> storage;
};

struct Record {
  std::shared_ptr<std::atomic<uint64_t>> time_ns;
};

struct Wait {
  Point point;
};

// Runs even in a context that has failed, and is told so.
struct HostTask {
  std::function<void(Status)> function;
};

// A program's host function, as the function of a HostTask.
struct HostCall {
  void (*function)(void*);
  void* data;

  void operator()(Status status) const {
    if (status == Status::kSuccess) function(data);
  }
};

// The host's threads, as a Routine may use them.
class Crew {
 public:
  using Body = std::function<void(uint64_t begin, uint64_t end)>;

  virtual uint32_t size() const { return 1; }

  // Covers the items below `count` with calls of `body`, and returns when all are done.
  virtual void split(uint64_t count, const Body& body) { body(0, count); }

 protected:
  ~Crew() = default;
};

// A library's work on device memory, done by the host's processor. An Error from it ruins the context.
struct Routine {
  std::function<void(Crew&)> function;
  bool only_watches = false;  // it is the tracer's, and runs even in a context that has failed
};

struct Step;

// Commands that run one after another. None of them is a Wait.
struct Sequence {
  std::shared_ptr<const std::vector<Step>> steps;
};

// Runs bodies as a 32-bit word of device memory says.
struct Branch {
  enum class Kind {
    kIf,      // the first body if the word is not zero, and otherwise any second one
    kWhile,   // the one body, for as long as the word is not zero
    kSwitch,  // the body with that index, if there is one
  };

  Kind kind;
  char* word;
  std::vector<Sequence> bodies;
};

using Command = std::variant<Launch, Copy, Fill, Release, Record, Wait, HostTask, WordOperation, Routine,
                             Gemm, VendorConvolution, Sequence, Branch>;

inline bool is_for_vendor(const Command& command) {
  return std::holds_alternative<Gemm>(command) || std::holds_alternative<VendorConvolution>(command);
}

inline bool fits_in_batch(const Command& command) {
  if (const auto* launch = std::get_if<Launch>(&command)) return !launch->snapshot;
  return std::holds_alternative<Copy>(command) || std::holds_alternative<Fill>(command) ||
         std::holds_alternative<Release>(command) || is_for_vendor(command);
}

struct Step {
  Context* context;
  std::shared_ptr<const Command> command;
};

}  // namespace pobi
