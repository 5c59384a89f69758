"""Leaves only relaxed accesses and fences, which every version of OpenCL C can express."""

from pobi.ir.nodes import Attrs, Function, Instr
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.types import Ordering

_BEFORE = {
    Ordering.RELEASE: Ordering.RELEASE,
    Ordering.ACQ_REL: Ordering.RELEASE,
    Ordering.SEQ_CST: Ordering.SEQ_CST,
}
_AFTER = {
    Ordering.ACQUIRE: Ordering.ACQUIRE,
    Ordering.ACQ_REL: Ordering.ACQUIRE,
    Ordering.SEQ_CST: Ordering.SEQ_CST,
}


def split_orderings(function: Function) -> None:
    for block in function.blocks:
        instrs, block.instrs = block.instrs, []
        for instr in instrs:
            before, after = _fence(instr, _BEFORE), _fence(instr, _AFTER)
            if before or after:
                instr.attrs = instr.attrs._replace(ordering=Ordering.RELAXED)
            block.instrs += [*before, instr, *after]


def _fence(access: Instr, orderings: dict[Ordering, Ordering]) -> list[Instr]:
    if access.op not in MEMORY_ACCESSES or access.attrs.ordering not in orderings:
        return []
    attrs = Attrs(ordering=orderings[access.attrs.ordering], scope=access.attrs.scope)
    return [Instr(Op.FENCE, [], attrs, line=access.line)]
