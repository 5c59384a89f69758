"""Small edits and queries that several passes need."""

from collections.abc import Callable, Container, Iterable

from pobi.ir.builder import Builder
from pobi.ir.cfg import Dominators
from pobi.ir.nodes import Block, Const, Edge, Function, Instr, Value
from pobi.ir.ops import MATRIX_OPS, WARP_OPS, Effect, Op
from pobi.ir.types import Ordering, Space, Special


def is_movable(instr: Instr) -> bool:
    """Whether the result depends only on the operands: a pure operation, or a read of read-only memory."""
    if instr.op is Op.LOAD:
        return instr.attrs.invariant or instr.attrs.space in (Space.PARAM, Space.CONSTANT)
    return instr.op.is_pure


def is_removable(instr: Instr) -> bool:
    """Whether the instruction can go if nothing uses its results."""
    return instr.op.is_pure or (instr.op.effect is Effect.READ and instr.attrs.ordering is Ordering.WEAK)


def sees_warps(function: Function) -> bool:
    """Older code counts on lockstep between volatile accesses, with no warp operation to say so."""
    return any(
        instr.op in WARP_OPS
        or instr.op in MATRIX_OPS
        or instr.op is Op.ACTIVE_MASK
        or (instr.op in (Op.LOAD, Op.STORE) and instr.attrs.ordering is not Ordering.WEAK)
        for instr in function.instructions()
    )


def invariant_instructions(blocks: list[Block], varying: Container[Special] = ()) -> list[Instr]:
    """Those that give a thread the same result each time, use no `varying` special, and can run early.

    The blocks must come after their dominators. A load can run early only if its address is constant.
    """
    instrs = []
    values: set[Value] = set()
    for instr in (instr for block in blocks for instr in block.instrs if is_movable(instr)):
        variables = [arg for arg in instr.args if not isinstance(arg, Const)]
        operands_allow = values.issuperset(variables) if instr.op.is_pure else not variables
        if operands_allow and not (instr.op is Op.SPECIAL and instr.attrs.special in varying):
            instrs.append(instr)
            values.update(instr.results)
    return instrs


def defining_blocks(function: Function) -> dict[Value, Block]:
    blocks = {}
    for block in function.blocks:
        for param in block.params:
            blocks[param] = block
        for instr in block.instrs:
            for result in instr.results:
                blocks[result] = block
    return blocks


def copy_blocks(originals: list[Block]) -> list[Block]:
    """Edges to other blocks still lead there, and values from other blocks are still used."""
    blocks = {block: Block() for block in originals}
    values: dict[Value, Value] = {}
    for block, copy in blocks.items():
        for param in block.params:
            values[param] = copy.add_param(param.type)
        for instr in block.instrs:
            twin = Instr(instr.op, list(instr.args), instr.attrs, line=instr.line)
            twin.edges = [Edge(blocks.get(edge.target, edge.target), list(edge.args)) for edge in instr.edges]
            twin.results = [Value(result.type, twin) for result in instr.results]
            values.update(zip(instr.results, twin.results, strict=True))
            copy.instrs.append(twin)
    for copy in blocks.values():
        for instr in copy.instrs:
            instr.replace(values)
    return list(blocks.values())


def split_edge(function: Function, edge: Edge) -> Block:
    """Route an edge through a new block that only jumps on."""
    builder = Builder(function)
    builder.jump(edge.target, *edge.args)
    edge.target, edge.args = builder.block, []
    return builder.block


def isolate(function: Function, wanted: Callable[[Instr], bool]) -> list[Block]:
    """Make each wanted instruction the first of a new block, entered only by a jump. Returns those blocks."""
    created = []
    for original in list(function.blocks):
        builder = Builder(function, original)
        instrs, original.instrs = original.instrs, []
        for instr in instrs:
            if wanted(instr):
                created.append(function.add_block())
                builder.jump(created[-1])
                builder.block = created[-1]
            builder.block.instrs.append(instr)
    return created


def dominators_with_entries(function: Function, entries: Iterable[Block]) -> Dominators:
    """Dominance if control could also arrive from outside at these blocks.

    A value whose block still dominates a use never lives across the start of one of them.
    """
    root = Block()
    starts = [function.entry, *entries]
    return Dominators(root, lambda block: starts if block is root else block.successors)
