// What a node of a graph does. Work never changes once it is made, so clones, executable graphs and queued
// launches all share it, and a change to a node is a new Work.
#pragma once

#include <any>
#include <array>
#include <map>
#include <memory>
#include <variant>

#include "core/commands.h"

namespace pobi {
class Context;
class Event;
}  // namespace pobi

namespace pobi::graphs {

class GraphAllocation;

// The driver and the runtime give these the same numbers.
enum class NodeType {
  kKernel = 0,
  kCopy = 1,
  kFill = 2,
  kHost = 3,
  kChild = 4,
  kEmpty = 5,
  kEventWait = 6,
  kEventRecord = 7,
  kAllocate = 10,
  kFree = 11,
  kMemoryOperations = 12,
  kConditional = 13,
};

// The word of device memory that steers a conditional node. Its address is the program's handle, so a
// kernel sets it with a plain store.
class Condition {
 public:
  Condition(Context& context, uint32_t default_value, bool resets);
  Condition(const Condition&) = delete;
  ~Condition();

  char* word() const { return static_cast<char*>(storage_.get()); }
  Fill reset() const { return {{word()}, {sizeof default_value_}, default_value_, sizeof default_value_}; }

  Context& context;
  const bool resets;  // each launch starts from the default value

 private:
  const std::shared_ptr<void> storage_;
  const uint32_t default_value_;
};

struct Empty {};

// Anything that a stream can run.
struct Operation {
  Operation(Command command, Context& context, int priority = 0);

  Command command;
  Context* context;

  // The devices that held a copy's or a fill's operands when it was made. An update may not move them.
  static constexpr int kHost = -1;
  int to_ordinal = kHost;
  int from_ordinal = kHost;

  // A kernel's hints, which programs can read back.
  int priority;
  std::map<int, std::any> attributes;
};

// The graphs that these two run belong to the node.
struct Child {};
struct Conditional {
  Branch::Kind kind;
  std::shared_ptr<const Condition> condition;
};

struct EventRecord {
  std::shared_ptr<Event> event;
  void* handle;
};

struct EventWait {
  std::shared_ptr<Event> event;
  void* handle;
};

struct Allocate {
  std::shared_ptr<GraphAllocation> allocation;
};

struct Free {
  std::shared_ptr<GraphAllocation> allocation;
};

struct Work {
  std::variant<Empty, Operation, Child, Conditional, EventRecord, EventWait, Allocate, Free> action;

  // The structure in which the program described the work, where that says more than `action` does.
  std::any description = {};

  NodeType type() const;

  // These give null if the work is something else.
  template <class Action>
  const Action* as() const {
    return std::get_if<Action>(&action);
  }

  template <class Kind>
  const Kind* command() const {
    return as<Operation>() ? std::get_if<Kind>(&as<Operation>()->command) : nullptr;
  }
};

using SharedWork = std::shared_ptr<const Work>;

inline SharedWork share(Work work) { return std::make_shared<const Work>(std::move(work)); }

}  // namespace pobi::graphs
