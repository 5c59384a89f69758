#include "core/graphs/work.h"

#include "core/context.h"
#include "core/memory.h"

namespace pobi::graphs {
namespace {

int ordinal_of(const Region& region) {
  auto allocation = address_space().find(region.base);
  return allocation && !allocation->on_host() ? allocation->ordinal : Operation::kHost;
}

}  // namespace

Condition::Condition(Context& context, uint32_t default_value, bool resets)
    : context(context),
      resets(resets),
      storage_(context.device.allocate(sizeof default_value)),
      default_value_(default_value) {
  context.device.run(reset());
  address_space().add({word(), sizeof default_value, MemoryKind::kDevice, context.ordinal, nullptr});
}

Condition::~Condition() { address_space().remove(word()); }

Operation::Operation(Command given, Context& context, int priority)
    : command(std::move(given)), context(&context), priority(priority) {
  if (const auto* fill = std::get_if<Fill>(&command)) to_ordinal = ordinal_of(fill->to);
  if (const auto* copy = std::get_if<Copy>(&command)) {
    to_ordinal = ordinal_of(copy->to);
    from_ordinal = ordinal_of(copy->from);
  }
}

NodeType Work::type() const {
  if (command<Launch>()) return NodeType::kKernel;
  if (command<Copy>()) return NodeType::kCopy;
  if (command<Fill>()) return NodeType::kFill;
  if (command<HostTask>()) return NodeType::kHost;
  if (command<WordOperation>() || command<Sequence>()) return NodeType::kMemoryOperations;
  if (as<Child>()) return NodeType::kChild;
  if (as<Conditional>()) return NodeType::kConditional;
  if (as<EventRecord>()) return NodeType::kEventRecord;
  if (as<EventWait>()) return NodeType::kEventWait;
  if (as<Allocate>()) return NodeType::kAllocate;
  if (as<Free>()) return NodeType::kFree;
  return NodeType::kEmpty;  // also a command for which CUDA has no type of node
}

}  // namespace pobi::graphs
