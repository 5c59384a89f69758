"""Recognises ptxas's division, reciprocal and square root of floats, so that each is one instruction again.

    FCHK P0, dividend, divisor      is the quick sequence safe? For the other two, an ISETP asks
    ...                             the quick sequence, which for those comes after the call
    @!P0 BRA done
    CALL slow routine
    done:

The branch is dropped, which leaves the quick sequence dead, and the call is replaced. Code that has another
shape is lifted as it is, which gives the same results.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pobi.sass.instruction import SIZE, File, Instruction, Register
from pobi.sass.lifting.emitter import Emitter
from pobi.sass.machine_kernel import MachineKernel

DECLARATIONS = ".reg .b32 %dividend<7>, %divisor<7>;"  # `FCHK` keeps its operands there, by its predicate

_ROUTINE = re.compile(r"__cuda_sm(?:3x|20)_(div|rcp|sqrt)_rn_(ftz_|noftz_|)f32_slowpath\Z")
_LIMITS = {"sqrt": 0x727FFFFF, "rcp": 0x1FFFFFF}  # what their ISETP compares with
_FURTHEST = 2000  # instructions between the check and the call
_MOVES = ("MOV", "IMAD", "FADD", "I2F", "LDC")  # which put the routine's arguments in place


@dataclass(frozen=True)
class Division:
    opcode: str
    operands: Sequence[str | Register]
    clobbered: Sequence[Register]  # one of which is the routine's result

    def write(self, code: Emitter) -> None:
        operands = (code.register(each) if isinstance(each, Register) else each for each in self.operands)
        result = code.op(self.opcode, *operands)
        for register in self.clobbered:
            code.set_register(register, result)


def skips_division(kernel: MachineKernel, branch: Instruction) -> bool:
    """Whether it is the branch to a quick sequence, around a call that is replaced."""
    later = map(kernel.at, range(branch.offset + SIZE, kernel.extent(branch.offset).stop, SIZE))
    call = _first_but_moves(later) if branch.is_guarded else None
    is_direct = call is not None and call.name == "CALL" and "a" not in call.operands
    return call is not None and is_direct and find_division(kernel, call) is not None


def find_division(kernel: MachineKernel, call: Instruction) -> Division | None:
    routine = kernel.routines.get(call.number("target"))
    match = _ROUTINE.search(routine.name) if routine else None
    check = _check_before(kernel, call) if match else None
    if match is None or check is None:
        return None
    body = [kernel.at(offset) for offset in kernel.extent(call.number("target"))]
    if any(each.name in ("STL", "CALL") for each in body):  # it might save a register, and so not clobber it
        return None
    operands = _operands(match[1], check, body)
    written = {each.register("d") for each in body if "d" in each.operands}
    clobbered = sorted(filter(_is_general, written), key=lambda each: each.number or 0)
    opcode = f"{match[1]}.rn{'.ftz' * (match[2] == 'ftz_')}.f32"
    return Division(opcode, operands, clobbered) if operands else None


def _operands(name: str, check: Instruction, body: Sequence[Instruction]) -> Sequence[str | Register]:
    """Empty unless the check is the one that goes with the routine."""
    if name == "div":
        number = check.register("p").number if check.name == "FCHK" else None
        return [] if number is None else [f"%dividend{number}", f"%divisor{number}"]
    is_range_check = check.name == "ISETP" and check.operands["b"].value == _LIMITS[name]
    arguments = _read_before_written(body)
    return arguments if is_range_check and check.register("r").number is None and len(arguments) == 1 else []


def _read_before_written(body: Sequence[Instruction]) -> list[Register]:
    """Apart from those that are only moved, as the address to return to is."""
    read: set[object] = set()
    written: set[Register] = set()
    for each in (each for each in body if each.name != "RET"):
        values = {each.operands[role].value for role in "abc" if role in each.operands}
        if each.name != "MOV" and not (each.name == "IMAD" and each.register("a").number is None):
            read |= values - written
        if "d" in each.operands:
            written.add(each.register("d"))
    return [each for each in read if isinstance(each, Register) and _is_general(each)]


def _check_before(kernel: MachineKernel, call: Instruction) -> Instruction | None:
    """What sets the predicate of the branch around the call."""
    start = max(kernel.extent(call.offset).start, call.offset - _FURTHEST * SIZE)
    earlier = map(kernel.at, range(call.offset - SIZE, start - 1, -SIZE))
    branch = _first_but_moves(earlier)
    if branch is None or branch.name != "BRA" or branch.number("target") <= call.offset or call.is_guarded:
        return None
    for each in earlier:
        results = [each.operands[role].value for role in "pq" if role in each.operands]
        if each.name == "R2P" or branch.guard.value in results:
            return each if branch.is_guarded and not each.is_guarded else None
    return None


def _first_but_moves(instructions: Iterator[Instruction]) -> Instruction | None:
    return next((each for each in instructions if each.name not in _MOVES), None)


def _is_general(register: Register) -> bool:
    return register.file is File.GENERAL and register.number is not None
