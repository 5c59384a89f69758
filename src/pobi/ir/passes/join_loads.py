"""Makes one load of two whose values are only put side by side. The result may be unaligned.

CUDA needs aligned accesses, so a word of a packed structure is read as `low | high << 16`.
"""

from pobi.ir.builder import Builder
from pobi.ir.nodes import Const, Function, Instr, Value
from pobi.ir.ops import Effect, Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Ordering, Space


def run(function: Function) -> bool:
    stretches = _number_stretches(function)

    def rule(builder: Builder, instr: Instr) -> Value | None:
        for low, shifted in (instr.args, instr.args[::-1]) if instr.op is Op.OR else ():
            shift = shifted.instr
            if (
                shift is None
                or shift.op is not Op.SHL
                or shift.args[1] != Const(low.type, low.type.bits // 2)
            ):
                continue
            first, second = _half_load(low), _half_load(shift.args[0])
            if first and second and _are_neighbours(first, second) and first.attrs == second.attrs:
                is_unchanged = stretches[first] == stretches[second] == stretches[instr]
                return (
                    builder.op(Op.LOAD, first.args[0], to=low.type, attrs=first.attrs)
                    if is_unchanged
                    else None
                )
        return None

    return rewrite(function, rule)


def _number_stretches(function: Function) -> dict[Instr, int]:
    """Instructions have the same number if they are in one block, and nothing between changes memory."""
    numbers, number = {}, 0
    for instr in function.instructions():
        numbers[instr] = number
        number += (
            instr.op.effect not in (Effect.PURE, Effect.READ) or instr.attrs.ordering is not Ordering.WEAK
        )
    return numbers


def _half_load(value: Value) -> Instr | None:
    if value.instr is None or value.instr.op is not Op.ZEXT:
        return None
    half = value.instr.args[0]
    load = half.instr
    if (
        load is None
        or load.op is not Op.LOAD
        or len(load.results) > 1
        or 2 * half.type.bits != value.type.bits
    ):
        return None
    # Local memory is interleaved by lane, so that a thread's neighbouring words lie apart.
    return load if load.attrs.space in (Space.GLOBAL, Space.SHARED) else None


def _are_neighbours(first: Instr, second: Instr) -> bool:
    base, offset = _split(first.args[0])
    return _split(second.args[0]) == (base, offset + first.result.type.size)


def _split(address: Value) -> tuple[Value, int]:
    instr = address.instr
    if instr is not None and instr.op is Op.ADD and isinstance(instr.args[1], Const):
        return instr.args[0], instr.args[1].signed
    return address, 0
