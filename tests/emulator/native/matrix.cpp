// WMMA (section 7.9), of which the pseudocode says only D = A * B + C.
//
// Lane n holds row n of A and column n of B, and each further 16 lanes repeat the first 16. The elements of
// C and D run in row-major order over the lanes of one register after another.
#include "instruction.h"
#include "numbers.h"

namespace emulator {
namespace {

constexpr unsigned kSide = 16;
using Matrix = double[kSide][kSide];

double number_of(u64 bits, Format format) {
  if (format.kind == Format::kBfloat) return from_bf16(bits);
  if (format.kind == Format::kFloat) return format.bits == 16 ? from_f16(low(bits, 16)) : from_f32(bits);
  return format.kind == Format::kSigned ? extended(bits, format.bits) : i64(low(bits, format.bits));
}

u64 bits_of(double number, Format format, bool clamps) {
  if (format.kind == Format::kBfloat) return to_bf16(number);
  if (format.kind == Format::kFloat) return format.bits == 16 ? to_f16(number) : to_f32(number);
  return clamps ? within(number, INT32_MIN, INT32_MAX) : i64(number);
}

void read_factor(Wave& wave, const Instruction& instruction, unsigned index, Matrix matrix) {
  const Source& source = instruction.sources[index];
  const unsigned per_register = 32 / source.format.bits;
  const unsigned negations[] = {instruction.neg, VOP3P::neg_hi(instruction.word)};
  for (unsigned k = 0; k < kSide; ++k) {
    const u32* lanes = wave.vgpr(source.code - kFirstVgpr + k / per_register);
    const bool negates = source.format.is_float() && (negations[k % 2] >> index & 1);
    for (unsigned lane = 0; lane < wave.size; ++lane) {
      if (lanes[lane] != lanes[lane % kSide]) {
        fail("lane %u of %c differs from lane %u", lane, "AB"[index], lane % kSide);
      }
      const double number = number_of(lanes[lane] >> (k % per_register * source.format.bits), source.format);
      matrix[lane % kSide][k] = negates ? -number : number;
    }
  }
}

double addend(Wave& wave, const Instruction& instruction, unsigned element, unsigned start) {
  const Source& source = instruction.sources[2];
  u64 bits = source.constant;
  if (source.is_vgpr())
    bits = wave.vgpr(source.code - kFirstVgpr + element / wave.size)[element % wave.size] >> start;
  double number = number_of(bits, source.format);
  if (VOP3P::neg_hi(instruction.word) & 4) number = std::fabs(number);
  return instruction.neg & 4 ? -number : number;
}

void run_matrix(Wave& wave, const Instruction& instruction) {
  if (wave.mask(kExec) != wave.all_lanes()) fail("not all lanes are active");
  const Format format = instruction.sources[2].format;
  const unsigned start = format.bits == 16 && (instruction.opsel & 4) ? 16 : 0;
  Matrix a, b, sums;
  read_factor(wave, instruction, 0, a);
  read_factor(wave, instruction, 1, b);
  for (unsigned element = 0; element < kSide * kSide; ++element) {
    const unsigned row = element / kSide, column = element % kSide;
    sums[row][column] = addend(wave, instruction, element, start);
    for (unsigned k = 0; k < kSide; ++k) sums[row][column] += a[row][k] * b[column][k];
  }
  for (unsigned element = 0; element < kSide * kSide; ++element) {
    u32& place = wave.vgpr(instruction.result.code - kFirstVgpr + element / wave.size)[element % wave.size];
    const u64 bits = bits_of(sums[element / kSide][element % kSide], format, VOP3P::clmp(instruction.word));
    place = inserted<u64>(place, start, format.bits, bits);
  }
}

// `type` is a part of the instruction's name.
Format element_format(std::string_view type, bool is_signed) {
  const u16 bits = std::stoi(std::string(type.substr(type.find_first_of("0123456789"))));
  if (type[0] == 'I') return {bits, is_signed ? Format::kSigned : Format::kBits, false, false};
  return {bits, type[0] == 'B' ? Format::kBfloat : Format::kFloat, false, false};
}

}  // namespace

void decode_matrix(Instruction& instruction) {
  const u128 word = instruction.word;
  const std::string_view name = instruction.name(), factors = name.substr(name.rfind('_') + 1);
  instruction.sources[0] = {element_format(factors, instruction.neg & 1), VOP3P::src0(word)};
  instruction.sources[1] = {element_format(factors, instruction.neg & 2), VOP3P::src1(word)};
  instruction.sources[2] =
      decode_source(instruction, VOP3P::src2(word), element_format(name.substr(sizeof "V_WMMA"), true));
  instruction.handler = run_matrix;
}

}  // namespace emulator
