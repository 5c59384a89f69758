// Runs a vector instruction: fetches its operands, calls its semantics in the wave's mode, stores its
// results.
#include <algorithm>
#include <cfenv>

#include "instruction.h"
#include "numbers.h"

namespace emulator {
namespace {

// The two bits of a mode that govern a format (table 28)
unsigned mode_for(const Wave& wave, Field field, Format format) {
  return field(wave.mode) >> (format.element_bits() == 32 ? 0 : 2) & 3;
}

bool flushes(const Wave& wave, Format format, unsigned allowing_bit) {
  return format.kind == Format::kFloat && !(mode_for(wave, mode::denormals, format) & allowing_bit);
}

template <class Change>
void change_elements(const Wave& wave, Format format, u64* values, Change change) {
  const unsigned bits = format.element_bits();
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    const u64 high = format.is_packed ? change(low(values[lane] >> 16, 16), bits) << 16 : 0;
    values[lane] = high | change(low(values[lane], bits), bits);
  }
}

u64 without_denormal(u64 value, unsigned bits) {
  const u64 magnitude = low(value, bits - 1);
  return magnitude >> (bits == 16 ? 10 : bits == 32 ? 23 : 52) ? value : value - magnitude;
}

double number_of(u64 value, unsigned bits) {
  return bits == 16 ? from_f16(value) : bits == 32 ? from_f32(value) : from_f64(value);
}

u64 bits_of(double number, unsigned bits) {
  return bits == 16 ? to_f16(number) : bits == 32 ? to_f32(number) : to_f64(number);
}

void read_lanes(Wave& wave, const Source& source, u64* __restrict values) {
  const unsigned size = wave.size;
  if (!source.is_vgpr()) {
    std::fill_n(values, size, read_scalar(wave, source));
    return;
  }
  const u32* first = wave.vgpr(source.code - kFirstVgpr);
  std::copy_n(first, size, values);
  if (source.format.bits < 64) return;
  const u32* second = wave.vgpr(source.code - kFirstVgpr + 1);
  for (unsigned lane = 0; lane < size; ++lane) values[lane] |= u64(second[lane]) << 32;
}

void modify_source(const Wave& wave, const Instruction& instruction, const Source& source, u64* values) {
  const unsigned size = wave.size;
  if (source.halves[0] || !source.halves[1]) {
    const unsigned first = 16 * source.halves[0], second = 16 * source.halves[1];
    for (unsigned lane = 0; lane < size; ++lane) {
      values[lane] = low(values[lane] >> first, 16) | low(values[lane] >> second, 16) << 16;
    }
  }
  if (const u64 cleared = source.cleared, flipped = source.flipped; cleared || flipped) {
    for (unsigned lane = 0; lane < size; ++lane) values[lane] = (values[lane] & ~cleared) ^ flipped;
  }
  if (flushes(wave, source.format, 1) && instruction.obeys_denormal_mode) {
    change_elements(wave, source.format, values, without_denormal);
  }
}

void fetch(Wave& wave, const Instruction& instruction, Operands& x) {
  x.literal = instruction.literal;
  x.source_register = instruction.sources[0].code % kFirstVgpr;
  x.result_register = instruction.result.code % kFirstVgpr;
  x.neg = instruction.neg;
  x.opsel = instruction.opsel;
  x.opsel_hi = instruction.opsel_hi;
  x.active = wave.mask(kExec);
  x.mask = wave.mask(instruction.mask_source);
  for (unsigned index = 0; index < 3 && instruction.sources[index].format.bits; ++index) {
    read_lanes(wave, instruction.sources[index], x.sources[index]);
    if (index == 0 && instruction.lane_map)
      x.active = move_between_lanes(wave, *instruction.lane_map, x.sources[0]);
    modify_source(wave, instruction, instruction.sources[index], x.sources[index]);
  }
  if (instruction.has(kReadsResult)) {
    read_lanes(wave, instruction.result, x.results);
    modify_source(wave, instruction, instruction.result, x.results);
  } else {
    std::fill_n(x.results, wave.size, 0);
  }
}

// Section 7.2.3.1
void modify_result(const Wave& wave, const Instruction& instruction, u64* values) {
  const Format format = instruction.result.format;
  const bool flushes_result = flushes(wave, format, 2);
  if (instruction.output_modifier && flushes_result && !wave.is_ieee()) {
    const double factor = instruction.output_modifier == 3 ? 0.5 : 2 * instruction.output_modifier;
    change_elements(wave, format, values, [&](u64 value, unsigned bits) {
      return bits_of(number_of(value, bits) * factor + 0.0, bits);
    });
  }
  if (flushes_result) change_elements(wave, format, values, without_denormal);
  if (!instruction.clamps || instruction.name_has("V_DOT")) return;
  change_elements(wave, format, values, [&](u64 value, unsigned bits) {
    const double number = number_of(value, bits);
    if (std::isnan(number) && !mode::clamps_nan(wave.mode)) return value;
    return bits_of(number > 0 ? std::min(number, 1.0) : 0.0, bits);
  });
}

void compute(Wave& wave, const Instruction& instruction, Operands& x) {
  constexpr int kHostModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  const Format format = instruction.result.format;
  const unsigned rounding = instruction.rounds_toward_zero ? 3 : mode_for(wave, mode::rounding, format);
  if (rounding) std::fesetround(kHostModes[rounding]);
  instruction.semantics(wave, x);
  if (rounding) std::fesetround(FE_TONEAREST);
  if (format.kind == Format::kFloat) modify_result(wave, instruction, x.results);
}

void write_lanes(Wave& wave, const Source& result, u64 active, const u64* __restrict values) {
  const unsigned size = wave.size;
  for (unsigned part = 0; part < result.format.registers(); ++part) {
    u32* __restrict lanes = wave.vgpr(result.code - kFirstVgpr + part);
    if (result.format.bits > 16 && active == wave.all_lanes()) {
      for (unsigned lane = 0; lane < size; ++lane) lanes[lane] = values[lane] >> (32 * part);
      continue;
    }
    const unsigned start = 16 * result.halves[0], bits = std::min<unsigned>(result.format.bits, 32);
    for (u64 left = active; left; left &= left - 1) {
      const unsigned lane = __builtin_ctzll(left);
      lanes[lane] = inserted<u64>(lanes[lane], start, bits, values[lane] >> (32 * part));
    }
  }
}

void store(Wave& wave, const Instruction& instruction, const Operands& x) {
  if (instruction.has(kWritesMask)) wave.set_mask(instruction.mask_result, x.mask);
  if (!instruction.has(kWritesResult)) return;
  if (instruction.result.is_vgpr()) {
    write_lanes(wave, instruction.result, x.active, x.results);
  } else {
    wave.set(instruction.result.code, x.results[0]);
  }
}

}  // namespace

void run_vector(Wave& wave, const Instruction& instruction) {
  Operands x;
  fetch(wave, instruction, x);
  compute(wave, instruction, x);
  store(wave, instruction, x);
}

void run_dual_issue(Wave& wave, const Instruction& instruction) {
  Operands x;
  fetch(wave, instruction, x);
  compute(wave, instruction, x);
  run_vector(wave, *instruction.second);
  store(wave, instruction, x);
}

void run_swap(Wave& wave, const Instruction& instruction) {
  const Source* const places[] = {&instruction.sources[0], &instruction.result};
  u64 values[2][kMaxLanes];
  for (unsigned index : {0, 1}) {
    read_lanes(wave, *places[index], values[index]);
    modify_source(wave, instruction, *places[index], values[index]);
  }
  for (unsigned index : {0, 1}) write_lanes(wave, *places[index], wave.mask(kExec), values[1 - index]);
}

}  // namespace emulator
