"""Recognises ptxas's division of floats, so that it becomes one instruction again.

    FCHK P0, dividend, divisor      is the quick sequence safe?
    ...                             the quick sequence
    @!P0 BRA done
    CALL slow routine
    done:

`FCHK` is lifted to say no, which leaves the quick sequence dead, and keeps its operands for the call.
"""

import re
from dataclasses import dataclass

from pobi.sass.instruction import SIZE, File, Instruction, Register
from pobi.sass.lifting.emitter import Emitter
from pobi.sass.machine_kernel import MachineKernel

DECLARATIONS = ".reg .b32 %dividend<7>, %divisor<7>;"

_ROUTINE = re.compile(r"__cuda_sm3x_div_rn_(no)?ftz_f32_slowpath\Z")
_FURTHEST = 2000  # instructions between the check and the call
_MOVES = ("MOV", "IMAD", "FADD", "I2F", "LDC")  # which put the routine's arguments in place


@dataclass(frozen=True)
class Division:
    predicate: int
    flushes: bool
    clobbered: tuple[Register, ...]  # one of which is the routine's result

    def write(self, code: Emitter) -> None:
        opcode = f"div.rn{'.ftz' * self.flushes}.f32"
        quotient = code.op(opcode, f"%dividend{self.predicate}", f"%divisor{self.predicate}")
        for register in self.clobbered:
            code.set_register(register, quotient)


def find_division(kernel: MachineKernel, call: Instruction) -> Division | None:
    """Nothing for any other call, or one whose surroundings are not as expected. That is lifted as it is."""
    routine = kernel.routines[call.number("target")]
    match = _ROUTINE.search(routine.name)
    predicate = _checked_predicate(kernel, call.offset) if match else None
    if match is None or predicate is None:
        return None
    body = [kernel.at(offset) for offset in kernel.extent(routine.offset)]
    if any(each.name in ("STL", "CALL") for each in body):  # it might save a register, and so not clobber it
        return None
    written = {each.register("d") for each in body if "d" in each.operands}
    clobbered = (each for each in written if each.file is File.GENERAL and each.number is not None)
    return Division(predicate, match[1] is None, tuple(sorted(clobbered, key=lambda each: each.number or 0)))


def _checked_predicate(kernel: MachineKernel, call: int) -> int | None:
    start = max(kernel.extent(call).start, call - _FURTHEST * SIZE)
    earlier = (kernel.at(offset) for offset in range(call - SIZE, start - 1, -SIZE))
    branch = next((each for each in earlier if each.name not in _MOVES), None)
    if (
        branch is None
        or branch.name != "BRA"
        or not branch.guard.is_negated
        or branch.number("target") <= call
    ):
        return None
    predicate = branch.guard.value
    assert isinstance(predicate, Register)
    for each in earlier:
        if each.name == "R2P" or any(
            each.operands[role].value == predicate for role in "pq" if role in each.operands
        ):
            return predicate.number if each.name == "FCHK" else None
    return None
