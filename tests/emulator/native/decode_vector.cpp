// The operands and modifiers of vector instructions (RDNA3 manual, chapter 7).
#include "instruction.h"

namespace emulator {
namespace {

constexpr Field kSourceFields[] = {VOP3::src0, VOP3::src1, VOP3::src2};

bool bit(unsigned bits, unsigned index) { return bits >> index & 1; }

void set_signs(Source& source, unsigned sign_bit, bool abs, bool neg) {
  source.cleared |= u64(abs) << sign_bit;
  source.flipped |= u64(neg) << sign_bit;
}

void set_signs(Source& source, bool abs, bool neg) {
  if (source.format.bits) set_signs(source, source.format.bits - 1, abs, neg);
  if (source.format.is_packed) set_signs(source, 15, abs, neg);
}

bool is_inline_constant(const Source& source) { return source.code >= kZero && source.code < kScc; }

// Sections 7.2.1 and 7.5.1: these dot products see an inline constant in both halves.
void replicate_constants(Instruction& instruction) {
  if (!instruction.name_has("V_DOT2") || instruction.name() == "V_DOT2_F32_F16") return;
  for (Source& source : instruction.sources) {
    if (source.format.is_packed && is_inline_constant(source)) source.halves[0] = source.halves[1] = false;
  }
}

// In the 32-bit encodings, the top bit of a 16-bit operand's register picks the half (section 7.4).
Source short_operand(Instruction& instruction, unsigned code, Format format) {
  const bool is_high = format.bits == 16 && code >= kFirstVgpr + 128;
  Source source = decode_source(instruction, is_high ? code - 128 : code, format);
  source.halves[0] = is_high;
  return source;
}

void decode_short(Instruction& instruction, unsigned first, unsigned second, unsigned result) {
  const Opcode& opcode = *instruction.opcode;
  instruction.sources[0] = short_operand(instruction, first, opcode.sources[0]);
  instruction.sources[1] = short_operand(instruction, kFirstVgpr + second, opcode.sources[1]);
  instruction.result =
      short_operand(instruction, opcode.result.is_scalar ? result : kFirstVgpr + result, opcode.result);
}

void decode_vop2(Instruction& instruction) {
  const u128 word = instruction.word;
  decode_short(instruction, decode_dpp(instruction, VOP2::src0(word)), VOP2::vsrc1(word), VOP2::vdst(word));
  if (VOP2::src0(word) == kDpp16) {
    set_signs(instruction.sources[0], VOP2_DPP16::src0_abs(word), VOP2_DPP16::src0_neg(word));
    set_signs(instruction.sources[1], VOP2_DPP16::src1_abs(word), VOP2_DPP16::src1_neg(word));
  }
}

Source long_source(Instruction& instruction, unsigned index, Format format) {
  const unsigned code = kSourceFields[index](instruction.word);
  return decode_source(instruction, index == 0 && format.bits ? decode_dpp(instruction, code) : code, format);
}

void decode_vop3(Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  const u128 word = instruction.word;
  const bool has_scalar_result = opcode.encoding == Encoding::VOP3SD;
  const unsigned abs = has_scalar_result ? 0 : VOP3::abs(word);
  instruction.opsel = has_scalar_result ? 0 : VOP3::opsel(word);
  instruction.clamps = VOP3::clmp(word);
  instruction.output_modifier = VOP3::omod(word);
  for (unsigned index = 0; index < 3; ++index) {
    if (opcode.sources[index].kind == Format::kMask) {
      instruction.mask_source = kSourceFields[index](word);
      if (instruction.mask_source >= kZero) fail("the mask of %s is in no scalar register", opcode.name);
      continue;
    }
    Source& source = instruction.sources[index] = long_source(instruction, index, opcode.sources[index]);
    source.halves[0] = source.format.bits == 16 && bit(instruction.opsel, index);
    set_signs(source, bit(abs, index), bit(VOP3::neg(word), index));
  }
  const unsigned result = VOP3::vdst(word);
  if (opcode.result.is_scalar && result >= kZero) fail("the result of %s is no register", opcode.name);
  if (opcode.result.kind == Format::kMask) {
    instruction.mask_result = result;
    return;
  }
  if (has_scalar_result) instruction.mask_result = VOP3SD::sdst(word);
  instruction.result = {opcode.result, opcode.result.is_scalar ? result : kFirstVgpr + result};
  instruction.result.halves[0] = opcode.result.bits == 16 && bit(instruction.opsel, 3);
}

// The pseudocode picks a float or a half out of 32 bits, and NEG_HI means abs.
Source mixed_source(Instruction& instruction, unsigned index) {
  const bool is_half = bit(instruction.opsel_hi, index);
  Source source = long_source(instruction, index, {32, Format::kFloat, is_half, false});
  const unsigned sign_bit = is_half && !bit(instruction.opsel, index) ? 15 : 31;
  set_signs(source, sign_bit, bit(VOP3P::neg_hi(instruction.word), index), bit(instruction.neg, index));
  return source;
}

Source packed_source(Instruction& instruction, unsigned index) {
  Source source = long_source(instruction, index, instruction.opcode->sources[index]);
  if (source.format.is_packed) {
    source.halves[0] = bit(instruction.opsel, index);
    source.halves[1] = bit(instruction.opsel_hi, index);
    set_signs(source, 15, false, bit(instruction.neg, index));
    set_signs(source, 31, false, bit(VOP3P::neg_hi(instruction.word), index));
  } else if (source.format.is_float()) {
    set_signs(source, false, bit(instruction.neg, index));
  }
  return source;
}

void decode_vop3p(Instruction& instruction) {
  const u128 word = instruction.word;
  instruction.neg = VOP3P::neg(word);
  instruction.opsel = VOP3P::opsel(word);
  instruction.opsel_hi = VOP3P::opsel_hi(word) | VOP3P::opsel_hi2(word) << 2;
  instruction.clamps = VOP3P::clmp(word);
  instruction.result = {instruction.opcode->result, kFirstVgpr + VOP3P::vdst(word)};
  instruction.result.halves[0] = instruction.name_has("MIXHI");
  if (instruction.name_has("WMMA")) return decode_matrix(instruction);
  for (unsigned index = 0; index < 3; ++index) {
    const bool is_mixed = instruction.name_has("_MIX");
    instruction.sources[index] =
        is_mixed ? mixed_source(instruction, index) : packed_source(instruction, index);
  }
}

// Each half of a dual issue is the VOP1 or VOP2 instruction of the same name.
void decode_dual_half(Instruction& half, unsigned number, unsigned first, unsigned second, unsigned result) {
  const Opcode* dual = find_opcode(Encoding::VOPD, number);
  if (!dual) fail("%u is no known opcode of a dual issue", number);
  const std::string name = "V_" + std::string(dual->name).substr(sizeof "V_DUAL");
  const Opcode* single = find_opcode(name == "V_MOV_B32" ? Encoding::VOP1 : Encoding::VOP2, name);
  if (!single) fail("%s is not emulated", dual->name);
  // A literal then lies where it does for the 32-bit encodings.
  const u128 word = half.word;
  half.word >>= 32;
  half.opcode = single;
  half.semantics = single->semantics;
  half.size = 4;
  if (half.has(kHasLiteral)) half.literal = take_extra_word(half);
  decode_short(half, first, second, result);
  replicate_constants(half);
  half.word = word;
  half.size += 4;
}

void decode_dual(Instruction& instruction, unsigned wave_size) {
  if (wave_size != 32) fail("a wave64 skips dual issues");
  const u128 word = instruction.word;
  const unsigned result = VOPD::vdstx(word);
  Instruction& second = *(instruction.second = std::make_unique<Instruction>());
  second.word = word;
  decode_dual_half(instruction, VOPD::opx(word), VOPD::srcx0(word), VOPD::vsrcx1(word), result);
  decode_dual_half(second, VOPD::opy(word), VOPD::srcy0(word), VOPD::vsrcy1(word),
                   VOPD::vdsty(word) << 1 | (~result & 1));
  instruction.size = std::max(instruction.size, second.size);
  instruction.handler = run_dual_issue;
}

void decode_clamp(Instruction& instruction) {
  const Format result = instruction.result.format;
  if (!instruction.clamps || result.is_float()) return;
  instruction.clamps = false;
  if (result.bits == 0 || instruction.name_has("WMMA")) return;  // section 7.2.3.1
  instruction.semantics = instruction.opcode->saturating;
  if (!instruction.semantics) fail("%s with the clamp bit is not emulated", instruction.opcode->name);
}

Handler handler_of(const Instruction& instruction) {
  if (instruction.name() == "V_NOP") return do_nothing;
  if (instruction.name_has("V_SWAP_")) return run_swap;
  if (instruction.name_has("PERMLANE") && instruction.name_has("16")) return run_permlane;
  return instruction.semantics ? run_vector : nullptr;
}

}  // namespace

void decode_vector(Instruction& instruction, unsigned wave_size) {
  switch (instruction.opcode->encoding) {
    case Encoding::VOPD: return decode_dual(instruction, wave_size);
    case Encoding::VOP3P: decode_vop3p(instruction); break;
    case Encoding::VOP3:
    case Encoding::VOP3SD: decode_vop3(instruction); break;
    default: decode_vop2(instruction);
  }
  if (instruction.name_has("V_CMPX")) instruction.mask_result = kExec;
  // The tables call the exponent of V_LDEXP_F16 a half.
  if (instruction.name_has("LDEXP")) instruction.sources[1].format.kind = Format::kSigned;
  instruction.obeys_denormal_mode = !instruction.name_has("_CLASS_") && !instruction.name_has("DIV_FMAS");
  instruction.rounds_toward_zero = instruction.name_has("_RTZ_");
  replicate_constants(instruction);
  decode_clamp(instruction);
  if (!instruction.handler) instruction.handler = handler_of(instruction);
}

}  // namespace emulator
