// Finds an instruction's opcode, and the operands that all encodings have in common.
#include <algorithm>
#include <cstdarg>
#include <cstdio>

#include "instruction.h"
#include "numbers.h"

namespace emulator {
namespace {

constexpr unsigned kLastPositive = 192, kLastNegative = 208;
constexpr double kInlineFloats[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, 0x1.45f306dc9c882p-3};

u64 inline_float(double value, Format format) {
  if (format.bits == 64) return to_f64(value);
  if (format.element_bits() == 16 && format.kind == Format::kFloat) return to_f16(value);
  return format.kind == Format::kBfloat ? to_f32(value) >> 16 : to_f32(value);
}

// Section 7.2.2.2
u64 expanded_literal(u64 literal, Format format) {
  if (format.bits != 64) return literal;
  if (format.kind == Format::kFloat) return literal << 32;
  return format.kind == Format::kSigned ? extended(literal, 32) : literal;
}

const Pattern& pattern_of(Encoding encoding) {
  return *std::find_if(kPatterns.begin(), kPatterns.end(),
                       [&](const Pattern& pattern) { return pattern.encoding == encoding; });
}

// Short encodings match the words of longer ones too, so only those with the most fixed bits count.
const Opcode* opcode_of(u32 word) {
  u32 longest = 0;
  for (const Pattern& pattern : kPatterns) {
    if ((word & pattern.mask) == pattern.bits) longest = std::max(longest, pattern.mask);
  }
  for (const Pattern& pattern : kPatterns) {
    if (pattern.mask != longest || (word & pattern.mask) != pattern.bits) continue;
    if (const Opcode* opcode = find_opcode(pattern.encoding, pattern.opcode(word))) return opcode;
  }
  return nullptr;
}

}  // namespace

void fail(const char* format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  throw Fault(text);
}

void do_nothing(Wave&, const Instruction&) {}

const Opcode* find_opcode(Encoding encoding, unsigned number) {
  for (const Opcode& opcode : kOpcodes) {
    if (opcode.encoding == encoding && opcode.number == number) return &opcode;
  }
  return nullptr;
}

const Opcode* find_opcode(Encoding encoding, std::string_view name) {
  for (const Opcode& opcode : kOpcodes) {
    if (opcode.encoding == encoding && opcode.name == name) return &opcode;
  }
  return nullptr;
}

u32 take_extra_word(Instruction& instruction) {
  const unsigned size = pattern_of(instruction.opcode->encoding).size;
  instruction.size = size + 4;
  return instruction.word >> (8 * size);
}

Source decode_source(Instruction& instruction, unsigned code, Format format) {
  Source source{format, code};
  if (format.bits == 0) return {};
  if (code < kZero) {
    if (format.bits == 64 && format.kind != Format::kMask && code % 2) fail("s%u starts no pair", code);
  } else if (code <= kLastNegative) {
    source.constant = code <= kLastPositive ? i64(code - kZero) : i64(kLastPositive) - code;
  } else if (code >= kSharedBase && code <= kPrivateLimit) {
    const unsigned index = code - kSharedBase;
    source.constant = (index < 2 ? kSharedAperture : kPrivateAperture) + (index % 2 ? 0xffffffff : 0);
  } else if (code >= kFirstFloat && code < kFirstFloat + std::size(kInlineFloats)) {
    source.constant = inline_float(kInlineFloats[code - kFirstFloat], format);
  } else if (code == kLiteral) {
    source.constant = expanded_literal(take_extra_word(instruction), format);
  } else if (code != kScc && code < kFirstVgpr) {
    fail("the operand code %u is reserved", code);
  }
  if (format.bits <= 32) source.constant = u32(source.constant);
  return source;
}

u64 read_scalar(const Wave& wave, const Source& source) {
  if (source.code >= kZero) return source.code == kScc ? wave.scc : source.constant;
  return source.format.bits == 64 ? wave.pair(source.code) : wave.sgprs[source.code];
}

std::unique_ptr<Instruction> decode(const u8* code, u64 available, u64 pc, unsigned wave_size) {
  auto instruction = std::make_unique<Instruction>();
  std::memcpy(&instruction->word, code, std::min<u64>(available, 12));
  instruction->pc = pc;
  instruction->opcode = opcode_of(instruction->word);
  if (!instruction->opcode) fail("%#010x is no known instruction", u32(instruction->word));
  const Encoding encoding = instruction->opcode->encoding;
  instruction->size = pattern_of(encoding).size;
  instruction->semantics = instruction->opcode->semantics;
  if (instruction->has(kHasLiteral)) instruction->literal = take_extra_word(*instruction);
  if (encoding <= Encoding::SOP2) {
    decode_scalar(*instruction);
  } else if (encoding <= Encoding::VOP2) {
    decode_vector(*instruction, wave_size);
  } else {
    decode_memory(*instruction);
  }
  if (!instruction->handler) fail("%s is not emulated", instruction->opcode->name);
  if (instruction->size > available) fail("%s runs past the end of the code", instruction->opcode->name);
  return instruction;
}

}  // namespace emulator
