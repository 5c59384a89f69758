// Turns a bad access by a kernel or a copy into a result, where the system would end the process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pobi::cpu {

struct MemoryFault {
  std::optional<uintptr_t> address;  // the processor names none for a pointer that could never be valid

  std::string describe() const;
};

// Puts our handlers in front of the host's, which still get every fault that is not inside `catch_fault`.
// A host may install its own at any time, so call this before each command.
void claim_fault_signals();

// A fault abandons `body` with no unwinding, so it should hold no lock and own nothing.
std::optional<MemoryFault> catch_fault(void (*body)(void*), void* argument);

template <class Body>
std::optional<MemoryFault> catch_fault(Body body) {
  return catch_fault([](void* callable) { (*static_cast<Body*>(callable))(); }, &body);
}

}  // namespace pobi::cpu
