// The command behind cuStreamWriteValue and cuStreamWaitValue.
#pragma once

#include <cstdint>
#include <type_traits>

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

  template <class Word>
  bool is_content_with(Word word) const {
    const Word wanted = static_cast<Word>(value);
    switch (kind) {
      case Kind::kAwaitAtLeast: return static_cast<std::make_signed_t<Word>>(word - wanted) >= 0;
      case Kind::kAwaitAnd: return (word & wanted) != 0;
      case Kind::kAwaitNor: return ~(word | wanted) != 0;
      default: return word == wanted;
    }
  }
};

}  // namespace pobi
