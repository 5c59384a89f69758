#include "devices/cpu/words.h"

#include <type_traits>

#include "core/status.h"
#include "devices/cpu/faults.h"

namespace pobi::cpu {
namespace {

using Kind = WordOperation::Kind;

template <class Word>
bool attempt_on(Word* address, Kind kind, Word value) {
  if (kind == Kind::kStore) {
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);
    return true;
  }
  const Word word = __atomic_load_n(address, __ATOMIC_ACQUIRE);
  switch (kind) {
    case Kind::kAwaitAtLeast: return static_cast<std::make_signed_t<Word>>(word - value) >= 0;
    case Kind::kAwaitAnd: return (word & value) != 0;
    case Kind::kAwaitNor: return ~(word | value) != 0;
    default: return word == value;
  }
}

bool attempt_unguarded(const WordOperation& operation) {
  if (operation.size == sizeof(uint64_t)) {
    return attempt_on(static_cast<uint64_t*>(operation.address), operation.kind, operation.value);
  }
  return attempt_on<uint32_t>(static_cast<uint32_t*>(operation.address), operation.kind, operation.value);
}

}  // namespace

bool attempt(const WordOperation& operation) {
  claim_fault_signals();
  bool done = false;
  if (auto fault = catch_fault([&] { done = attempt_unguarded(operation); })) {
    throw Error(Status::kIllegalAddress, "a stream's memory operation made " + fault->describe());
  }
  return done;
}

}  // namespace pobi::cpu
