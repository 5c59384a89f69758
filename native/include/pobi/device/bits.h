// Views of a value as plain bits, for the instructions that move data without knowing its type.
#pragma once

#include "../attributes.h"

namespace __pobi {

// Copies the bytes that the two types have in common. Any further bytes of the result are zero.
template <class To, class From>
POBI_HOST_DEVICE To resize_bits(const From& from) {
  To to{};
  __builtin_memcpy((void*)&to, (const void*)__builtin_addressof(from),
                   sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// Applies `move` to each 32-bit word of a value.
template <class _Tp, class Move>
POBI_DEVICE _Tp move_words(_Tp value, Move move) {
  unsigned words[(sizeof(_Tp) + 3) / 4] = {};
  __builtin_memcpy(words, (const void*)__builtin_addressof(value), sizeof(_Tp));
#pragma unroll
  for (unsigned& word : words) word = move(word);
  __builtin_memcpy((void*)__builtin_addressof(value), words, sizeof(_Tp));
  return value;
}

// Selects an overload by a size in bytes.
template <int bytes>
struct size_tag {};

}  // namespace __pobi
