"""The general mode: rewrites any kernel so that lockstep execution gives each thread its own progress.

The kernel is cut into segments wherever a thread may wait. Each thread gets a *position*, the segment
that it runs next together with what it is waiting for, and the `Dispatcher`'s loop runs one segment
at a time for all lanes that are ready there. Values that pass between segments live in cells.
"""

from collections.abc import Callable, Set

from pobi.ir.builder import Builder
from pobi.ir.cfg import incoming_edges, reverse_postorder
from pobi.ir.edit import defining_blocks, invariant_instructions, isolate, split_edge
from pobi.ir.lockstep.dispatcher import Dispatcher
from pobi.ir.lockstep.schedule import SUSPENSIONS
from pobi.ir.lockstep.segments import find_segments
from pobi.ir.nodes import Attrs, Block, Cell, Const, Function, Instr, Value
from pobi.ir.ops import MATRIX_OPS, WARP_OPS, Op
from pobi.ir.passes.demote import demote
from pobi.ir.types import Type

Scheduler = Callable[[Function, list[Block], list[Instr]], Dispatcher]


def run(
    function: Function,
    scheduler: Scheduler = Dispatcher,
    find_gathered: Callable[[Function], Set[Instr]] = lambda _: set(),
) -> bool:
    """Needs a function with no calls, after `mark_polling` and `normalize_loops`.

    The waits that `find_gathered` gives stay inside their segments.
    """
    _gather_for_matrix_ops(function)
    waits = _cut_at_waits(function, find_gathered(function))
    head_of = find_segments(function, list(waits))
    function.blocks = list(head_of)
    heads = [block for block, head in head_of.items() if block is head]
    start = Builder(function, Block(instrs=_take_invariants(function, head_of)))
    cells = _Cells({param for head in heads if head not in waits for param in head.params})
    demote(function, lambda maker, user: head_of[maker] is head_of[user], cells)

    incoming = incoming_edges(function)
    dispatcher = scheduler(function, heads, list(waits.values()))
    for block in head_of:
        if block.terminator.op is Op.EXIT:
            block.instrs.pop()
            dispatcher.finish(Builder(function, block))
    for head in heads:
        arrival = Builder(function, Block())
        if head in waits:
            source, _ = incoming[head][0]
            del source.instrs[-2:]
            dispatcher.wait(Builder(function, source), waits[head], head)
            values = [dispatcher.outcome(arrival) for _ in head.params]
        else:
            for _, edge in incoming[head]:
                departure = Builder(function, split_edge(function, edge))
                for param, arg in zip(head.params, departure.block.instrs.pop().edges[0].args, strict=True):
                    cells.assign(departure, param, arg)
                dispatcher.go_to(departure, head)
            values = [cells.restore(arrival, param) for param in head.params]
        _define_params(head, arrival.block.instrs, values)
    dispatcher.start(start)
    function.blocks = reverse_postorder(start.block)
    return True


class _Cells:
    """A cell for each value that passes between segments."""

    def __init__(self, assigned_by_edges: set[Value]) -> None:
        self._assigned_by_edges = assigned_by_edges
        self._cells: dict[Value, Cell] = {}

    def assign(self, builder: Builder, holder: Value, value: Value) -> None:
        builder.emit(Op.SET, [value], attrs=self._attrs(holder))

    def save(self, builder: Builder, value: Value) -> None:
        if value not in self._assigned_by_edges:
            self.assign(builder, value, value)

    def restore(self, builder: Builder, value: Value) -> Value:
        return builder.op(Op.GET, to=value.type, attrs=self._attrs(value))

    def _attrs(self, value: Value) -> Attrs:
        return Attrs(cell=self._cells.setdefault(value, Cell(value.type)))


def is_wait(instr: Instr) -> bool:
    return instr.op in SUSPENSIONS or instr.op in WARP_OPS


def _gather_for_matrix_ops(function: Function) -> None:
    """These need the whole warp. Once gathered, it stays together up to the next wait or branch."""
    for block in function.blocks:
        instrs, block.instrs = block.instrs, []
        is_gathered = False
        for instr in instrs:
            if instr.op in MATRIX_OPS and not is_gathered:
                block.instrs.append(Instr(Op.WARP_SYNC, [Const(Type.I32, -1)], line=instr.line))
            is_gathered = instr.op in MATRIX_OPS or (is_gathered and not is_wait(instr))
            block.instrs.append(instr)


def _cut_at_waits(function: Function, gathered: Set[Instr]) -> dict[Block, Instr]:
    """End a block at each instruction that waits, and return it under the block that follows.

    Its result becomes that block's parameter, which the jump between them does not supply.
    """
    resumptions = isolate(function, lambda instr: is_wait(instr) and instr not in gathered)
    incoming = incoming_edges(function)
    waits = {}
    for block in resumptions:
        wait = waits[block] = block.instrs.pop(0)
        source, _ = incoming[block][0]
        source.instrs.insert(-1, wait)
        block.params, wait.results = wait.results, []
    return waits


def _take_invariants(function: Function, head_of: dict[Block, Block]) -> list[Instr]:
    """Remove and return the code for values that pass between segments but never change in a thread.

    Computed once before the dispatcher's loop, they need no cell and keep their exact shapes.
    """
    home = defining_blocks(function)
    wanted = {
        value
        for block in function.blocks
        for instr in block.instrs
        for value in instr.uses()
        if value in home and head_of[home[value]] is not head_of[block]
    }
    invariant = invariant_instructions(function.blocks)
    taken = set()
    for instr in reversed(invariant):
        if not wanted.isdisjoint(instr.results):
            taken.add(instr)
            wanted.update(instr.args)
    for block in function.blocks:
        block.instrs = [instr for instr in block.instrs if instr not in taken]
    return [instr for instr in invariant if instr in taken]


def _define_params(block: Block, instrs: list[Instr], values: list[Value]) -> None:
    """Start the block with these instructions, and let them make its parameters in place of `values`."""
    for param, value in zip(block.params, values, strict=True):
        assert value.instr is not None
        param.instr, value.instr.results = value.instr, [param]
    block.params, block.instrs = [], instrs + block.instrs
