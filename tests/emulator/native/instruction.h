// A decoded instruction, and the units that decode and run each kind.
#pragma once

#include <memory>
#include <string_view>

#include "wave.h"

namespace emulator {

struct Source {
  Format format{};
  unsigned code = kNull;
  u64 constant = 0;
  // Which half of the 32 bits feeds the low half of the operand, and which the high half of a packed one
  bool halves[2] = {false, true};
  u64 cleared = 0;  // sign bits, for abs
  u64 flipped = 0;  // and then for neg

  bool is_vgpr() const { return code >= kFirstVgpr; }
};

// Which lane each lane takes its first source from
struct LaneMap {
  static constexpr int kOutOfRange = -1;

  signed char sources[kMaxLanes];
  u64 written = ~u64(0);
  bool fetches_inactive = false;
  bool missing_is_zero = true;  // or else a lane with no source is not written
};

struct Instruction;
using Handler = void (*)(Wave&, const Instruction&);

struct Instruction {
  const Opcode* opcode = nullptr;
  Handler handler = nullptr;
  Semantics semantics = nullptr;
  u128 word = 0;
  u64 pc = 0;
  unsigned size = 0;
  u32 literal = 0;
  u32 immediate = 0;

  Source sources[3];
  Source result;
  unsigned mask_source = kVcc;
  unsigned mask_result = kVcc;

  bool clamps = false;
  unsigned output_modifier = 0;
  unsigned neg = 0, opsel = 0, opsel_hi = 0;
  bool obeys_denormal_mode = true;
  bool rounds_toward_zero = false;
  std::unique_ptr<LaneMap> lane_map;
  std::unique_ptr<Instruction> second;  // of a dual issue

  unsigned access_size = 0;
  enum Access { kLoad, kStore, kAtomic } access = kLoad;

  std::string_view name() const { return opcode->name; }
  bool name_has(std::string_view part) const { return name().find(part) != std::string_view::npos; }
  bool has(OpcodeFlags flag) const { return opcode->flags & flag; }
};

// `available` counts the bytes of code from `pc` on.
std::unique_ptr<Instruction> decode(const u8* code, u64 available, u64 pc, unsigned wave_size);
const Opcode* find_opcode(Encoding encoding, unsigned number);
const Opcode* find_opcode(Encoding encoding, std::string_view name);

// An operand with this code. A literal makes the instruction longer.
Source decode_source(Instruction& instruction, unsigned code, Format format);
u32 take_extra_word(Instruction& instruction);
u64 read_scalar(const Wave& wave, const Source& source);

// Each fills in the operands and the handler, which stays null if the instruction is not emulated.
void decode_scalar(Instruction& instruction);
void decode_vector(Instruction& instruction, unsigned wave_size);
void decode_memory(Instruction& instruction);
void decode_matrix(Instruction& instruction);

// Decodes the DPP word if the first source's code says that there is one, and gives that source's true code.
unsigned decode_dpp(Instruction& instruction, unsigned code);
// Moves each lane's value as the map says, and returns the lanes that are still to be written.
u64 move_between_lanes(const Wave& wave, const LaneMap& map, u64* values);

void do_nothing(Wave& wave, const Instruction& instruction);
void run_vector(Wave& wave, const Instruction& instruction);
void run_dual_issue(Wave& wave, const Instruction& instruction);
void run_swap(Wave& wave, const Instruction& instruction);
void run_permlane(Wave& wave, const Instruction& instruction);
void run_swizzle(Wave& wave, const Instruction& instruction);

}  // namespace emulator
