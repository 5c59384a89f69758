"""Leaves only relaxed accesses and fences, which every version of OpenCL C can express."""

from pobi.ir.nodes import Attrs, Function, Instr
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.types import Ordering, Scope, Space
from pobi.targets.source.opencl.features import Features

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
_REFRESH = Attrs(ordering=Ordering.ACQUIRE, scope=Scope.DEVICE)
_WRITE_BACK = Attrs(ordering=Ordering.RELEASE, scope=Scope.DEVICE)


def split_orderings(function: Function) -> None:
    for block in function.blocks:
        instrs, block.instrs = block.instrs, []
        for instr in instrs:
            before, after = _fence(instr, _BEFORE), _fence(instr, _AFTER)
            if before or after:
                instr.attrs = instr.attrs._replace(ordering=Ordering.RELAXED)
            block.instrs += [*before, instr, *after]


def is_written_as_atomic(access: Instr, features: Features) -> bool:
    """For a load or store. The others that are ordered are `volatile`.

    Intel's GPUs make an atomic load an atomic `or`, and some end the program at any atomic operation on the
    host's memory. So an access of system scope, which may be to that memory, is never written as one.
    """
    if features.cpu or not _is_for_other_blocks(access) or access.attrs.scope is Scope.SYSTEM:
        return False
    bits = sum(value.type.bits for value in access.results or access.args[1:])
    return bits == 32 or (bits == 64 and features.int64_atomics)


def fence_volatile_accesses(function: Function, features: Features) -> None:
    """`volatile` alone may leave an access in the cache of one of a GPU's processors."""
    for block in function.blocks:
        instrs, block.instrs = block.instrs, []
        for instr in instrs:
            if not _is_for_other_blocks(instr) or is_written_as_atomic(instr, features):
                block.instrs.append(instr)
            elif instr.op is Op.LOAD:
                block.instrs += [Instr(Op.FENCE, [], _REFRESH, line=instr.line), instr]
            else:
                block.instrs += [instr, Instr(Op.FENCE, [], _WRITE_BACK, line=instr.line)]


def _is_for_other_blocks(instr: Instr) -> bool:
    if instr.op not in (Op.LOAD, Op.STORE) or instr.attrs.ordering is Ordering.WEAK:
        return False
    return instr.attrs.space is Space.GLOBAL and instr.attrs.scope is not Scope.BLOCK


def _fence(access: Instr, orderings: dict[Ordering, Ordering]) -> list[Instr]:
    if access.op not in MEMORY_ACCESSES or access.attrs.ordering not in orderings:
        return []
    attrs = Attrs(ordering=orderings[access.attrs.ordering], scope=access.attrs.scope)
    return [Instr(Op.FENCE, [], attrs, line=access.line)]
