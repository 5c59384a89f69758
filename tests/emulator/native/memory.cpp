// Works out the addresses of memory instructions (chapters 8, 11 and 12). The pseudocode moves the data.
#include <algorithm>

#include "address_space.h"
#include "instruction.h"
#include "numbers.h"

namespace emulator {
namespace {

u128 read_registers(Wave& wave, const Source& source, unsigned lane) {
  u128 value = 0;
  for (unsigned part = source.format.registers(); part-- > 0;) {
    value = value << 32 | wave.vgpr(source.code + part)[lane];
  }
  return value;
}

// `access` runs the pseudocode for a lane.
template <class Access>
void for_active_lanes(Wave& wave, const Instruction& instruction, Operands& x, Access access) {
  const Source& result = instruction.result;
  for (u64 left = wave.mask(kExec); left; left &= left - 1) {
    const unsigned lane = __builtin_ctzll(left);
    // Loads of 16 bits keep the register's other half.
    x.data[0] = x.returned = result.format.bits ? wave.vgpr(result.code)[lane] : 0;
    if (instruction.sources[0].format.bits) x.data[0] = read_registers(wave, instruction.sources[0], lane);
    x.data[1] = read_registers(wave, instruction.sources[1], lane);
    access(lane);
    for (unsigned part = 0; part < result.format.registers(); ++part) {
      wave.vgpr(result.code + part)[lane] = x.returned >> (32 * part);
    }
  }
}

void check_alignment(u64 address, unsigned alignment) {
  if (address % alignment) fail("the address %#lx is not a multiple of %u", address, alignment);
}

void run_lds(Wave& wave, const Instruction& instruction) {
  Operands x;
  x.window = wave.lds->data();
  x.window_size = wave.lds->size();
  x.immediate = instruction.immediate;
  const u32* addresses = wave.vgpr(DS::addr(instruction.word));
  const u32 offset = instruction.has(kAddsOffset) ? 0 : instruction.immediate;
  for_active_lanes(wave, instruction, x, [&](unsigned lane) {
    x.address = u32(addresses[lane] + offset);
    if (instruction.access == Instruction::kAtomic) check_alignment(x.address, instruction.access_size);
    instruction.semantics(wave, x);
  });
}

void run_lds_permute(Wave& wave, const Instruction& instruction) {
  Operands x;
  x.immediate = instruction.immediate;
  x.address = DS::addr(instruction.word);
  x.source_register = DS::data0(instruction.word);
  x.result_register = DS::vdst(instruction.word);
  instruction.semantics(wave, x);
}

u8* reach_scratch(Wave& wave, unsigned lane, u64 offset, unsigned size) {
  if (offset + size > wave.scratch_per_lane) {
    fail("offset %lu is beyond the descriptor's %u bytes of scratch", offset, wave.scratch_per_lane);
  }
  return &wave.scratch[u64(lane) * wave.scratch_per_lane + offset];
}

u8* reach_global(Wave& wave, const Instruction& instruction, u64 address) {
  return wave.memory->reach(address, instruction.access_size, instruction.access != Instruction::kLoad);
}

// The aperture is chosen before the instruction's offset is added (section 11.1.1).
u8* reach_flat(Wave& wave, const Instruction& instruction, unsigned lane, u64 base, u32 offset) {
  const unsigned size = instruction.access_size;
  const u64 within_aperture = u64(u32(base)) + offset;
  if (base >> 32 == kPrivateAperture >> 32) {
    if (instruction.access == Instruction::kAtomic && size == 8) fail("scratch has no 64-bit atomics");
    return reach_scratch(wave, lane, within_aperture, size);
  }
  if (base >> 32 != kSharedAperture >> 32) return reach_global(wave, instruction, base + offset);
  if (within_aperture + size > wave.lds->size()) {
    fail("offset %lu is beyond the %zu bytes of LDS that the launch asked for", within_aperture,
         wave.lds->size());
  }
  return wave.lds->data() + within_aperture;
}

u8* reach(Wave& wave, const Instruction& instruction, unsigned lane) {
  const u128 word = instruction.word;
  const unsigned vector = FLAT::addr(word), scalar = FLAT::saddr(word);
  const i64 offset = extended(u64(FLAT::offset(word)), FLAT::offset.bits);
  if (instruction.opcode->encoding == Encoding::SCRATCH) {
    const u32 sum = wave.sgprs[scalar] + (FLAT::sve(word) ? wave.vgpr(vector)[lane] : 0) + offset;
    return reach_scratch(wave, lane, sum, instruction.access_size);
  }
  if (instruction.opcode->encoding == Encoding::GLOBAL && scalar != kNull) {
    return reach_global(wave, instruction, wave.pair(scalar) + wave.vgpr(vector)[lane] + offset);
  }
  const u64 base = wave.vgpr(vector)[lane] | u64(wave.vgpr(vector + 1)[lane]) << 32;
  if (instruction.opcode->encoding == Encoding::GLOBAL) return reach_global(wave, instruction, base + offset);
  return reach_flat(wave, instruction, lane, base, low(u64(offset), FLAT::offset.bits - 1));
}

// The host may be working on the same word.
template <class Word>
void update_atomically(Wave& wave, const Instruction& instruction, Operands& x, u8* bytes) {
  check_alignment(reinterpret_cast<u64>(bytes), sizeof(Word));
  Word* place = reinterpret_cast<Word*>(bytes);
  Word before = __atomic_load_n(place, __ATOMIC_SEQ_CST), after;
  x.window = reinterpret_cast<u8*>(&after);
  do {
    after = before;
    instruction.semantics(wave, x);
  } while (!__atomic_compare_exchange_n(place, &before, after, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
}

// The pseudocode moves 32 bits at a time, but the host must see no half of a 64-bit access.
void access_pair(Wave& wave, const Instruction& instruction, Operands& x, u8* bytes) {
  u64 copy;
  std::memcpy(&copy, bytes, sizeof copy);
  x.window = reinterpret_cast<u8*>(&copy);
  instruction.semantics(wave, x);
  if (instruction.access == Instruction::kStore) std::memcpy(bytes, &copy, sizeof copy);
}

void run_flat(Wave& wave, const Instruction& instruction) {
  const unsigned size = instruction.access_size;
  Operands x;
  x.address = 0;
  x.window_size = size;
  for_active_lanes(wave, instruction, x, [&](unsigned lane) {
    u8* bytes = reach(wave, instruction, lane);
    if (instruction.access == Instruction::kAtomic) {
      (size == 8 ? update_atomically<u64> : update_atomically<u32>)(wave, instruction, x, bytes);
    } else if (size == 8) {
      access_pair(wave, instruction, x, bytes);
    } else {
      x.window = bytes;
      instruction.semantics(wave, x);
    }
  });
}

void run_scalar_load(Wave& wave, const Instruction& instruction) {
  const u128 word = instruction.word;
  const i64 offset = extended(u64(SMEM::offset(word)), SMEM::offset.bits);
  const u64 address = wave.pair(2 * SMEM::sbase(word)) + wave.sgprs[SMEM::soffset(word)] + offset;
  check_alignment(address, 4);  // hardware would drop the low bits
  const unsigned first = SMEM::sdata(word), size = instruction.access_size;
  if (first + size / 4 > kNull) fail("the registers from s%u on are too few", first);
  std::memcpy(&wave.sgprs[first], wave.memory->reach(address, size, false), size);
}

// The last number in the name counts bits.
unsigned access_size(std::string_view name) {
  const size_t last = name.find_last_of("0123456789");
  if (last == name.npos) return 0;
  return std::stoi(std::string(name.substr(name.find_last_not_of("0123456789", last) + 1))) / 8;
}

void decode_lds(Instruction& instruction) {
  const Opcode& opcode = *instruction.opcode;
  const u128 word = instruction.word;
  if (DS::gds(word)) fail("the global data share is not emulated");
  instruction.immediate = DS::offset1(word) << 8 | DS::offset0(word);
  instruction.sources[0] = {opcode.sources[0], DS::data0(word)};
  instruction.sources[1] = {opcode.sources[1], DS::data1(word)};
  instruction.result = {opcode.result, DS::vdst(word)};
  if (instruction.name() == "DS_SWIZZLE_B32") instruction.handler = run_swizzle;
  if (opcode.semantics) instruction.handler = instruction.has(kOncePerWave) ? run_lds_permute : run_lds;
}

void decode_flat(Instruction& instruction) {
  const u128 word = instruction.word;
  const bool is_atomic = instruction.access == Instruction::kAtomic;
  instruction.sources[0] = {instruction.opcode->sources[0], FLAT::data(word)};
  instruction.result.code = FLAT::vdst(word);
  if (instruction.access == Instruction::kLoad || (is_atomic && FLAT::glc(word))) {
    instruction.result.format.bits = 8 * instruction.access_size;
  }
  if (instruction.semantics) instruction.handler = run_flat;
}

}  // namespace

// The codes of these instructions' operands are plain numbers of vector registers.
void decode_memory(Instruction& instruction) {
  if (instruction.name_has("_INV")) {
    instruction.handler = do_nothing;  // there are no caches
    return;
  }
  instruction.access_size = access_size(instruction.name());
  if (!instruction.name_has("_LOAD_")) {
    instruction.access = instruction.name_has("_STORE_") ? Instruction::kStore : Instruction::kAtomic;
  }
  const Encoding encoding = instruction.opcode->encoding;
  if (encoding == Encoding::DS) {
    decode_lds(instruction);
  } else if (encoding == Encoding::SMEM) {
    if (instruction.name_has("S_LOAD_")) instruction.handler = run_scalar_load;
  } else if (encoding != Encoding::MUBUF) {
    decode_flat(instruction);
  }
}

}  // namespace emulator
