#include "devices/cpu/words.h"

#include "core/status.h"
#include "devices/cpu/faults.h"

namespace pobi::cpu {
namespace {

template <class Word>
bool attempt_on(const WordOperation& operation) {
  Word* address = static_cast<Word*>(operation.address);
  if (operation.kind != WordOperation::Kind::kStore) {
    return operation.is_content_with(__atomic_load_n(address, __ATOMIC_ACQUIRE));
  }
  __atomic_store_n(address, static_cast<Word>(operation.value), __ATOMIC_SEQ_CST);
  return true;
}

bool attempt_unguarded(const WordOperation& operation) {
  return operation.size == sizeof(uint64_t) ? attempt_on<uint64_t>(operation)
                                            : attempt_on<uint32_t>(operation);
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
