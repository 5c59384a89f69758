"""Turns a program into one function with no calls and no local variables, only local addresses.

Each function gets a frame on a stack in the thread's local memory. A call becomes a jump that passes
the number of its site, and a return becomes a switch on that number. Values that live across a call
are kept in the caller's frame.

The frames grow upwards. What `set_stack` allocates grows down towards them, from the end of local memory.
"""

from dataclasses import dataclass

from pobi.ir.builder import Builder
from pobi.ir.edit import dominators_with_entries, isolate
from pobi.ir.layout import align_up, pack
from pobi.ir.nodes import Attrs, Block, Cell, Const, Edge, Function, Instr, Program, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.passes.demote import demote
from pobi.ir.passes.inline_calls import recursive_functions
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Fault, Space, Special, Type

_FRAME_ALIGN = 16
_LOCAL = Attrs(space=Space.LOCAL)
_STACK_OPS = (Op.GET_STACK, Op.SET_STACK)


@dataclass(frozen=True)
class LocalMemory:
    """What a thread needs. A recursive program uses as much more as the launch gives it.

    One that allocates with `set_stack` counts as recursive.
    """

    size: int
    recursive: bool


@dataclass(frozen=True)
class _Stack:
    top: Cell  # where the frames end
    limit: Cell | None  # where allocated memory starts, if the program allocates any
    overflow: Block


def run(program: Program) -> LocalMemory:
    kernel = program.kernel
    allocates = any(instr.op in _STACK_OPS for f in program.functions.values() for instr in f.instructions())
    recursive = allocates or bool(recursive_functions(program))
    align = max([_FRAME_ALIGN] + [local.align for f in program.functions.values() for local in f.locals])
    stack_top = Cell(Type.I32)
    frames = {
        name: _Frame(function, None if function is kernel else stack_top, align)
        for name, function in program.functions.items()
    }
    if len(frames) > 1 or allocates:
        stack = _Stack(stack_top, Cell(Type.I32) if allocates else None, kernel.add_block())
        _connect(frames, frames[kernel.name], stack)
        if stack.limit is not None:
            _lower_allocations(kernel, stack, stack.limit)
    program.functions = {kernel.name: kernel}
    return LocalMemory(sum(frame.size for frame in frames.values()), recursive)


class _Frame:
    """Lays out one function's frame. It ends at the stack's top, except the kernel's, which starts at 0."""

    def __init__(self, function: Function, stack_top: Cell | None, align: int) -> None:
        self.function = function
        self.stack_top = stack_top
        self.continuations: list[Block] = []
        self.spills: dict[Value, Variable] = {}
        if stack_top is not None:
            site = function.entry.add_param(Type.I32)
            for block in self.returning_blocks():
                block.terminator.args.append(site)
        self.calls = self._split_calls()
        self.layout = pack(function.locals)
        self.size = align_up(self.layout.size, align)
        rewrite(function, self._place)
        function.locals = []

    def returning_blocks(self) -> list[Block]:
        return [block for block in self.function.blocks if block.terminator.op is Op.RETURN]

    def _split_calls(self) -> list[tuple[Block, Block]]:
        """Leave each call alone in a block. Returns those blocks, each with the one that follows it."""
        calls = []
        for block in isolate(self.function, lambda instr: instr.op is Op.CALL):
            call, *rest = block.instrs
            continuation = Block(call.results, rest)
            self.function.blocks.append(continuation)
            call.results, block.instrs = [], [call]
            Builder(self.function, block).jump(continuation)
            for param in continuation.params:
                param.instr = None
            calls.append((block, continuation))
        if calls:
            dominators = dominators_with_entries(self.function, [after for _, after in calls])
            demote(self.function, dominators.dominates, self)
        return calls

    def _spill_address(self, builder: Builder, value: Value) -> Value:
        if value not in self.spills:
            size = value.type.size
            self.spills[value] = Variable(f"spill{len(self.spills)}", Space.LOCAL, size, size)
            self.function.locals.append(self.spills[value])
        return builder.op(Op.ADDRESS, to=Type.I32, attrs=Attrs(variable=self.spills[value]))

    def save(self, builder: Builder, value: Value) -> None:
        stored = builder.op(Op.SELECT, value, 1, 0, to=Type.I8) if value.type is Type.PRED else value
        builder.emit(Op.STORE, [self._spill_address(builder, value), stored], attrs=_LOCAL)

    def restore(self, builder: Builder, value: Value) -> Value:
        stored_type = Type.I8 if value.type is Type.PRED else value.type
        stored = builder.emit(Op.LOAD, [self._spill_address(builder, value)], [stored_type], _LOCAL).result
        return builder.op(Op.NE, stored, 0) if value.type is Type.PRED else stored

    def _place(self, builder: Builder, instr: Instr) -> Value | None:
        variable = instr.attrs.variable
        if variable is None or variable.space is not Space.LOCAL:
            return None
        offset = self.layout.offsets[variable]
        if self.stack_top is None:
            return Const(Type.I32, offset)
        return _offset_from(builder, self.stack_top, offset - self.size)


def _get(builder: Builder, cell: Cell) -> Value:
    return builder.op(Op.GET, to=Type.I32, attrs=Attrs(cell=cell))


def _offset_from(builder: Builder, stack_top: Cell, offset: int) -> Value:
    return builder.op(Op.ADD, _get(builder, stack_top), offset)


def _connect(frames: dict[str, _Frame], kernel_frame: _Frame, stack: _Stack) -> None:
    kernel = kernel_frame.function
    start = Builder(kernel, Block())
    start.emit(Op.SET, [Const(Type.I32, kernel_frame.size)], attrs=Attrs(cell=stack.top))
    if stack.limit is not None:
        start.emit(Op.SET, [start.special(Special.LOCAL_SIZE)], attrs=Attrs(cell=stack.limit))
    kernel.entry.instrs[:0] = start.block.instrs
    Builder(kernel, stack.overflow).emit(Op.TRAP, [], attrs=Attrs(fault=Fault.STACK_OVERFLOW))
    for frame in frames.values():
        for block, continuation in frame.calls:
            block.instrs.pop()
            call = block.instrs.pop()
            callee = frames[call.attrs.callee]
            site = Const(Type.I32, len(callee.continuations))
            callee.continuations.append(continuation)
            _enter(Builder(kernel, block), callee, stack, [*call.args, site])
    for frame in frames.values():
        if frame is not kernel_frame:
            kernel.blocks += frame.function.blocks
            for block in frame.returning_blocks():
                _leave(frame, block, stack.top)


def _enter(builder: Builder, callee: _Frame, stack: _Stack, args: list[Value]) -> None:
    top = _offset_from(builder, stack.top, callee.size)
    builder.emit(Op.SET, [top], attrs=Attrs(cell=stack.top))
    limit = builder.special(Special.LOCAL_SIZE) if stack.limit is None else _get(builder, stack.limit)
    builder.branch(builder.op(Op.ULE, top, limit), Edge(callee.function.entry, args), stack.overflow)


def _leave(frame: _Frame, block: Block, stack_top: Cell) -> None:
    *results, site = block.instrs.pop().args
    builder = Builder(frame.function, block)
    builder.emit(Op.SET, [_offset_from(builder, stack_top, -frame.size)], attrs=Attrs(cell=stack_top))
    switch = builder.emit(Op.SWITCH, [site], attrs=Attrs(cases=tuple(range(len(frame.continuations) - 1))))
    switch.edges = [Edge(continuation, list(results)) for continuation in frame.continuations]


def _lower_allocations(kernel: Function, stack: _Stack, limit: Cell) -> None:
    for block in isolate(kernel, lambda instr: instr.op is Op.SET_STACK):
        [pointer] = block.instrs[0].args
        rest = Block([], block.instrs)
        kernel.blocks.append(rest)
        block.instrs = []
        builder = Builder(kernel, block)
        is_above_frames = builder.op(Op.ULE, _get(builder, stack.top), pointer)
        is_inside = builder.op(Op.ULE, pointer, builder.special(Special.LOCAL_SIZE))
        builder.branch(builder.op(Op.AND, is_above_frames, is_inside), rest, stack.overflow)
    for instr in kernel.instructions():
        if instr.op in _STACK_OPS:
            instr.op, instr.attrs = Op.GET if instr.op is Op.GET_STACK else Op.SET, Attrs(cell=limit)
