// Moves between lanes that the manual gives only in prose: DPP (section 7.7), the handling of inactive lanes
// by v_permlane16 and v_permlanex16, and ds_swizzle.
#include <algorithm>

#include "instruction.h"

namespace emulator {
namespace {

int dpp16_source(unsigned control, int lane) {
  const int row = lane & ~15, column = lane & 15, amount = control & 15;
  if (control < 0x100) return (lane & ~3) | (control >> 2 * (lane & 3) & 3);
  if (control == 0x140) return lane ^ 15;
  if (control == 0x141) return lane ^ 7;
  switch (control >> 4) {
    case 0x10: return column + amount < 16 ? lane + amount : LaneMap::kOutOfRange;
    case 0x11: return column >= amount ? lane - amount : LaneMap::kOutOfRange;
    case 0x12: return row | ((column - amount) & 15);
    case 0x15: return row | amount;
    case 0x16: return lane ^ amount;
  }
  fail("gfx11 has no DPP control %#x", control);
}

LaneMap dpp16_map(u64 word) {
  LaneMap map;
  map.fetches_inactive = VOP1_DPP16::fi(word);
  map.missing_is_zero = VOP1_DPP16::bc(word);
  map.written = 0;
  for (unsigned lane = 0; lane < kMaxLanes; ++lane) {
    map.sources[lane] = dpp16_source(VOP1_DPP16::dpp(word), lane);
    const u64 enabled =
        VOP1_DPP16::row_mask(word) >> (lane / 16) & VOP1_DPP16::bank_mask(word) >> (lane / 4 % 4);
    map.written |= (enabled & 1) << lane;
  }
  return map;
}

LaneMap dpp8_map(u64 word, bool fetches_inactive) {
  LaneMap map;
  map.fetches_inactive = fetches_inactive;
  for (unsigned lane = 0; lane < kMaxLanes; ++lane) {
    map.sources[lane] = (lane & ~7) | (word >> (VOP1_DPP8::lane_sel_0.start + 3 * (lane % 8)) & 7);
  }
  return map;
}

int swizzle_source(unsigned pattern, unsigned lane) {
  constexpr Field kAnd{0, 5}, kOr{5, 5}, kXor{10, 5}, kRotation{5, 5}, kRotatesRight{10, 1};
  if (pattern < 0x8000) return (lane & 32) | (((lane & kAnd(pattern)) | kOr(pattern)) ^ kXor(pattern));
  if (pattern < 0xc000) return dpp16_source(pattern & 0xff, lane);
  if (pattern >= 0xe000) fail("the swizzle for Fourier transforms is not emulated");
  const unsigned rotated = kRotatesRight(pattern) ? lane - kRotation(pattern) : lane + kRotation(pattern);
  return (lane & (32 | kAnd(pattern))) | (rotated & 31 & ~kAnd(pattern));
}

void move_register(Wave& wave, const LaneMap& map, unsigned from, unsigned to) {
  u64 values[kMaxLanes];
  std::copy_n(wave.vgpr(from), wave.size, values);
  for (u64 left = move_between_lanes(wave, map, values); left; left &= left - 1) {
    const unsigned lane = __builtin_ctzll(left);
    wave.vgpr(to)[lane] = values[lane];
  }
}

}  // namespace

unsigned decode_dpp(Instruction& instruction, unsigned code) {
  if (code != kDpp16 && code != kDpp8 && code != kDpp8FetchInactive) return code;
  const u64 word = u64(take_extra_word(instruction)) << 32;  // where a VOP1 instruction has it
  instruction.lane_map = std::make_unique<LaneMap>(
      code == kDpp16 ? dpp16_map(word) : dpp8_map(word, code == kDpp8FetchInactive));
  return kFirstVgpr + VOP1_DPP16::vsrc0(word);
}

u64 move_between_lanes(const Wave& wave, const LaneMap& map, u64* values) {
  const u64 active = wave.mask(kExec);
  u64 before[kMaxLanes], written = active & map.written;
  std::copy_n(values, wave.size, before);
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    const int source = map.sources[lane];
    const bool is_there = source != LaneMap::kOutOfRange && (map.fetches_inactive || (active >> source & 1));
    values[lane] = is_there ? before[source] : 0;
    if (!is_there && !map.missing_is_zero) written &= ~(u64(1) << lane);
  }
  return written;
}

void run_permlane(Wave& wave, const Instruction& instruction) {
  const u64 choices = read_scalar(wave, instruction.sources[1]) | read_scalar(wave, instruction.sources[2])
                                                                      << 32;
  const unsigned other_row = instruction.name_has("X16") ? 16 : 0;
  LaneMap map;
  map.fetches_inactive = instruction.opsel & 1;
  map.missing_is_zero = instruction.opsel & 2;
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    map.sources[lane] = ((lane & ~15) ^ other_row) | (choices >> 4 * (lane % 16) & 15);
  }
  move_register(wave, map, instruction.sources[0].code - kFirstVgpr, instruction.result.code - kFirstVgpr);
}

void run_swizzle(Wave& wave, const Instruction& instruction) {
  LaneMap map;
  for (unsigned lane = 0; lane < wave.size; ++lane)
    map.sources[lane] = swizzle_source(instruction.immediate, lane);
  move_register(wave, map, DS::addr(instruction.word), DS::vdst(instruction.word));
}

}  // namespace emulator
