// NCCL's errors, which have a code and a message.
#pragma once

#include <climits>
#include <string>

#include "nccl/api.h"

namespace pobi::libs::nccl {

struct Failure : Refusal {
  Failure(ncclResult_t code, std::string message) : Refusal(code), message(std::move(message)) {}
  std::string message;
};

// Describes the exception that is being handled, whatever its type.
Failure current_failure();

// Keeps the message for ncclGetLastError, and prints it. Programs provoke invalid arguments on purpose, so
// those are printed only if NCCL_DEBUG is set.
void announce(const Failure& failure);
std::string last_announced();

// Fails the call in progress.
[[noreturn]] void refuse(ncclResult_t code, const std::string& reason);

inline void check_argument(bool holds, const char* reason) {
  if (!holds) refuse(ncclInvalidArgument, reason);
}

inline std::string rank_name(int rank) { return "rank " + std::to_string(rank); }

}  // namespace pobi::libs::nccl
