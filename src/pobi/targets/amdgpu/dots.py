"""Dot products of four bytes, as one instruction."""

from pobi.ir.dots import find_dot
from pobi.ir.nodes import Instr
from pobi.targets.amdgpu.values import Values
from pobi.targets.llvm.writer import I1, I32, Val, const


def write_dot(values: Values, instr: Instr) -> Val | None:
    """Gives nothing unless the instruction ends a dot product that the processor has."""
    dot = find_dot(instr) if values.target.family.has_dot else None
    if dot is None:
        return None
    left, right, total = dot
    a, b, no_clamp = values[left.word], values[right.word], const(I1, 0)
    if left.is_signed == right.is_signed:
        name = "sdot4" if left.is_signed else "udot4"
        return values.writer.call(f"llvm.amdgcn.{name}", I32, a, b, values[total], no_clamp)
    if values.target.generation < 11:
        return None
    args = (const(I1, left.is_signed), a, const(I1, right.is_signed), b, values[total], no_clamp)
    return values.writer.call("llvm.amdgcn.sudot4", I32, *args)
