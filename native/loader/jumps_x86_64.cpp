#include <cstdint>
#include <cstring>

#include "jumps.h"

#ifndef __x86_64__
#error "The auditor has jumps for x86-64 only."
#endif

// A far jump leaves its slot's address in r11, which the calling convention lets any call destroy.
// Seven pushes and the return address keep the stack aligned to 16 bytes.
asm(R"(
  .pushsection .text
  .hidden pobi_bind_and_jump
  .globl pobi_bind_and_jump
  .type pobi_bind_and_jump, @function
pobi_bind_and_jump:
  .cfi_startproc
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  sub $128, %rsp
  .cfi_adjust_cfa_offset 128
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\number, 16 * \number(%rsp)
  .endr

  mov %r11, %rdi
  call *8(%r11)

  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \number(%rsp), %xmm\number
  .endr
  add $128, %rsp
  .cfi_adjust_cfa_offset -128
  .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *(%r11)
  .cfi_endproc
  .size pobi_bind_and_jump, . - pobi_bind_and_jump
  .popsection
)");
extern "C" __attribute__((visibility("hidden"))) void pobi_bind_and_jump();

namespace pobi::loader {
namespace {

static_assert(offsetof(Slot, target) == 0 && offsetof(Slot, bind) == 8);

struct [[gnu::packed]] FarJump {
  uint8_t load_r11[2] = {0x49, 0xbb};
  const Slot* slot;
  uint8_t jump_through_r11[3] = {0x41, 0xff, 0x23};
};

struct [[gnu::packed]] NearJump {
  uint8_t jump = 0xe9;
  int32_t distance;  // from the end of the instruction
};

}  // namespace

const size_t kFarJumpSize = sizeof(FarJump);
const size_t kNearJumpSize = sizeof(NearJump);

void* unbound_target() { return reinterpret_cast<void*>(&pobi_bind_and_jump); }

void write_far_jump(std::byte* at, const Slot* slot) {
  FarJump code{.slot = slot};
  memcpy(at, &code, sizeof code);
}

void write_near_jump(std::byte* at, const std::byte* destination) {
  NearJump code{.distance = static_cast<int32_t>(destination - (at + sizeof(NearJump)))};
  memcpy(at, &code, sizeof code);
}

}  // namespace pobi::loader
