// Scalar instructions. Those that control the wave have no pseudocode.
#include <chrono>
#include <map>

#include "instruction.h"
#include "numbers.h"

namespace emulator {
namespace {

constexpr unsigned kDeallocateVgprs = 3;
// The operand of s_getreg and s_setreg
constexpr Field kRegisterId{0, 6}, kRegisterStart{6, 5}, kRegisterLastBit{11, 5};

u64 nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void write_result(Wave& wave, const Source& result, u64 value) {
  result.format.bits == 64 ? wave.set_pair(result.code, value) : wave.set(result.code, value);
}

void run_scalar(Wave& wave, const Instruction& instruction) {
  Operands x;
  x.pc = instruction.pc;
  x.immediate = instruction.immediate;
  x.literal = instruction.literal;
  x.source_register = instruction.sources[0].code;
  x.result_register = instruction.result.code;
  x.sources[0][0] = read_scalar(wave, instruction.sources[0]);
  x.sources[1][0] = read_scalar(wave, instruction.sources[1]);
  x.results[0] = read_scalar(wave, instruction.result);
  instruction.semantics(wave, x);
  if (instruction.has(kWritesResult)) write_result(wave, instruction.result, x.results[0]);
}

template <Wave::State kState>
void enter(Wave& wave, const Instruction&) {
  wave.state = kState;
}

void trap(Wave&, const Instruction& instruction) { fail("trap %u", instruction.immediate); }

void send_message(Wave& wave, const Instruction& instruction) {
  if (instruction.immediate != kDeallocateVgprs) fail("message %u is not emulated", instruction.immediate);
  wave.vgpr_count = 0;
}

void ask_message(Wave& wave, const Instruction& instruction) {
  const unsigned message = SOP1::ssrc0(instruction.word);
  if (message != MSG_RTN_GET_REALTIME) fail("message %u is not emulated", message);
  write_result(wave, instruction.result, nanoseconds() / 10);  // it counts at 100 MHz
}

void set_mode(Wave& wave, Field field, u64 value) {
  wave.mode = inserted<u64>(wave.mode, field.start, field.bits, value);
}

void set_rounding(Wave& wave, const Instruction& instruction) {
  set_mode(wave, mode::rounding, instruction.immediate);
}

void set_denormals(Wave& wave, const Instruction& instruction) {
  set_mode(wave, mode::denormals, instruction.immediate);
}

Field register_field(u32 operand) { return {kRegisterStart(operand), kRegisterLastBit(operand) + 1}; }

u32 hardware_register(const Wave& wave, unsigned id) {
  switch (id) {
    case HW_REG_MODE: return wave.mode;
    case HW_REG_SH_MEM_BASES: return kSharedAperture >> 32 | kPrivateAperture >> 48;
    case HW_REG_HW_ID1: return 0;
    case HW_REG_SHADER_CYCLES: return low(nanoseconds(), 20);
  }
  fail("hardware register %u is not emulated", id);
}

void get_register(Wave& wave, const Instruction& instruction) {
  const u32 value = hardware_register(wave, kRegisterId(instruction.immediate));
  wave.set(instruction.result.code, register_field(instruction.immediate)(value));
}

void set_register(Wave& wave, const Instruction& instruction) {
  const unsigned id = kRegisterId(instruction.immediate);
  if (id != HW_REG_MODE) fail("writing hardware register %u is not emulated", id);
  set_mode(wave, register_field(instruction.immediate), read_scalar(wave, instruction.sources[0]));
}

const std::map<std::string_view, Handler> kHandlers = {
    {"S_ENDPGM", enter<Wave::kEnded>},
    {"S_BARRIER", enter<Wave::kAtBarrier>},
    {"S_SLEEP", enter<Wave::kSleeping>},
    {"S_TRAP", trap},
    {"S_SENDMSG", send_message},
    {"S_SENDMSG_RTN_B32", ask_message},
    {"S_SENDMSG_RTN_B64", ask_message},
    {"S_ROUND_MODE", set_rounding},
    {"S_DENORM_MODE", set_denormals},
    {"S_GETREG_B32", get_register},
    {"S_SETREG_B32", set_register},
    {"S_SETREG_IMM32_B32", set_register},
    // Each instruction completes before the next starts, so waits and scheduling hints have no effect.
    {"S_WAITCNT", do_nothing},
    {"S_WAITCNT_DEPCTR", do_nothing},
    {"S_WAITCNT_VSCNT", do_nothing},
    {"S_WAITCNT_VMCNT", do_nothing},
    {"S_WAITCNT_LGKMCNT", do_nothing},
    {"S_WAITCNT_EXPCNT", do_nothing},
    {"S_WAIT_IDLE", do_nothing},
    {"S_DELAY_ALU", do_nothing},
    {"S_CLAUSE", do_nothing},
    {"S_SETPRIO", do_nothing},
    {"S_WAKEUP", do_nothing},
    {"S_SET_INST_PREFETCH_DISTANCE", do_nothing},
};

// gfx1100 lacks the scalar floating-point instructions that the tables have for gfx1150.
bool is_float(const Instruction& instruction) {
  return instruction.name_has("_F32") || instruction.name_has("_F16");
}

}  // namespace

void decode_scalar(Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  const u128 word = instruction.word;
  if (is_float(instruction)) fail("gfx1100 has no %s", opcode.name);
  const auto handler = kHandlers.find(opcode.name);
  instruction.handler = handler != kHandlers.end() ? handler->second
                        : opcode.semantics         ? run_scalar
                                                   : nullptr;
  instruction.immediate = SOPP::simm16(word);
  instruction.result = decode_source(instruction, SOP2::sdst(word), opcode.result);
  if (instruction.name() == "S_SETREG_IMM32_B32") {
    instruction.sources[0] = decode_source(instruction, kLiteral, {32, Format::kBits, false, true});
  } else if (opcode.encoding == Encoding::SOPK) {
    instruction.sources[0] = instruction.result;
  } else if (instruction.handler == run_scalar) {
    instruction.sources[0] = decode_source(instruction, SOP2::ssrc0(word), opcode.sources[0]);
    instruction.sources[1] = decode_source(instruction, SOP2::ssrc1(word), opcode.sources[1]);
  }
}

}  // namespace emulator
