// The machine code that diverts a function. This is all of the auditor that depends on the processor.
#pragma once

#include <atomic>
#include <cstddef>

namespace pobi::loader {

// Where a diverted function leads. The first call through a slot that is not yet bound calls `bind`, which
// must set `target`, and then goes there with the caller's arguments intact.
struct Slot {
  std::atomic<void*> target;
  void (*bind)(Slot*);
};

// What `Slot::target` holds until the slot is bound.
void* unbound_target();

// A far jump reaches any address through a slot. A near jump stays within one loaded object.
extern const size_t kFarJumpSize;
extern const size_t kNearJumpSize;
void write_far_jump(std::byte* at, const Slot* slot);
void write_near_jump(std::byte* at, const std::byte* destination);

}  // namespace pobi::loader
