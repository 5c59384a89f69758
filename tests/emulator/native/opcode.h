// What the generated tables say of each instruction, and what its generated semantics work on.
#pragma once

#include <cstring>
#include <vector>

#include "encodings.h"

namespace emulator {

struct Wave;

constexpr unsigned kMaxLanes = 64;

struct Operands {
  // Fields of the instruction
  u64 pc, immediate, literal, source_register, result_register, neg, opsel, opsel_hi;

  // Arithmetic. Scalar instructions use lane 0.
  u64 active;
  u64 mask;  // a bit for each lane: a carry or a choice going in, and a carry or a comparison coming out
  u64 sources[3][kMaxLanes];
  u64 results[kMaxLanes];

  // One lane's access to memory, at `address` within `window`
  u8* window;
  u64 window_size;
  u64 address;
  u128 data[2];
  u128 returned;

  u8* reach(u64 offset, unsigned size) const {
    if (offset + size > window_size) {
      fail("offset %lu is beyond the %lu bytes of LDS that the launch asked for", offset, window_size);
    }
    return window + offset;
  }

  u64 load(u64 offset, unsigned size) const {
    u64 value = 0;
    std::memcpy(&value, reach(offset, size), size);
    return value;
  }

  void store(u64 offset, unsigned size, u64 value) { std::memcpy(reach(offset, size), &value, size); }
};

struct Format {
  enum Kind : u8 { kBits, kSigned, kFloat, kBfloat, kMask };

  u16 bits;  // 0 where there is no such operand
  Kind kind;
  bool is_packed;  // two values of 16 bits
  bool is_scalar;

  bool is_float() const { return kind == kFloat || kind == kBfloat; }
  unsigned element_bits() const { return is_packed ? 16 : bits; }
  unsigned registers() const { return (bits + 31) / 32; }
};

enum OpcodeFlags : u32 {
  kWritesResult = 1,
  kWritesMask = 2,
  kReadsResult = 4,
  kHasLiteral = 8,
  kAddsOffset = 16,   // the pseudocode does, so the address must not include it
  kOncePerWave = 32,  // the pseudocode goes over the lanes itself
};

using Semantics = void (*)(Wave&, Operands&);

struct Opcode {
  const char* name;
  Encoding encoding;
  unsigned number;
  Format sources[3];  // for memory instructions, the data
  Format result;
  u32 flags;
  Semantics semantics;   // null where there is no pseudocode to translate
  Semantics saturating;  // for integer arithmetic with the clamp bit
};

struct Pattern {
  Encoding encoding;
  u32 mask;
  u32 bits;
  Field opcode;
  unsigned size;  // without a literal or a DPP word
};

extern const std::vector<Opcode> kOpcodes;
extern const std::vector<Pattern> kPatterns;

}  // namespace emulator
