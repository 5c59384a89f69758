// The command behind cuStreamWriteValue and cuStreamWaitValue.
#pragma once

#include <cstdint>

namespace pobi {

// Stores a word, or holds up its stream until the word passes a test.
struct WordOperation {
  enum class Kind {
    kStore,
    kAwaitEqual,
    kAwaitAtLeast,  // the signed difference is not negative, so a counter may wrap around
    kAwaitAnd,      // word & value is not zero
    kAwaitNor,      // ~(word | value) is not zero
  };

  Kind kind;
  void* address;
  uint64_t value;
  uint32_t size;  // 4 or 8
};

}  // namespace pobi
