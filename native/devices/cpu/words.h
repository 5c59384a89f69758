#pragma once

#include "core/word_operation.h"

namespace pobi::cpu {

// Makes one attempt, and returns whether the operation is done.
bool attempt(const WordOperation& operation);

}  // namespace pobi::cpu
