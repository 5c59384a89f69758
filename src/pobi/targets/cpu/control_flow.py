"""Writes a kernel's blocks in the order of its `Schedule`.

Each block has a variable for the mask of the lanes that wait at it, and one for each parameter. Taking
an edge writes those variables; it blends only if the edge merges. The block's *gate* reads them, and
passes on to the next waiting block if the mask is empty. LLVM turns the variables into SSA form.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pobi.ir.lockstep.schedule import SUSPENSIONS, retires
from pobi.ir.nodes import Block, Edge, Instr
from pobi.ir.ops import Op
from pobi.targets.cpu import abi
from pobi.targets.cpu.instructions import Instructions
from pobi.targets.cpu.warp import Warp
from pobi.targets.cpu.warp_loop import WarpLoop
from pobi.targets.llvm.writer import BasicBlock, Val, Variable, undefined


class ControlFlow:
    def __init__(self, warp: Warp, loop: WarpLoop, instructions: Instructions) -> None:
        self._warp = warp
        self._writer = writer = warp.writer
        self._loop = loop
        self._instructions = instructions
        self._schedule = warp.analysis.schedule
        blocks = self._schedule.blocks()
        self._gates = {block: writer.new_block(f"b{number}") for number, block in enumerate(blocks)}
        self._masks = {block: Variable(writer, warp.mask.kind) for block in blocks}
        self._params = {
            param: Variable(writer, warp.kind(param)) for block in blocks for param in block.params
        }
        self._waited_at = set().union(*self._schedule.waiting.values())

    def write(self, already_written: set[Instr]) -> None:
        warp, writer = self._warp, self._writer
        blocks = self._schedule.blocks()
        # A turn ends with no lane waiting anywhere, so this holds at the start of every later one too.
        with writer.at(writer.entry):
            for block in blocks:
                self._clear(block)
        initial = self._loop.initial_mask()
        self._masks[blocks[0]].set(initial)
        writer.jump(self._gates[blocks[0]])
        for block in blocks:
            self._enter(block, starts_full=initial == warp.all_lanes)
            for instr in block.instrs[:-1]:
                if instr.op not in SUSPENSIONS and instr not in already_written:
                    self._instructions.write(instr)
            self._leave(block)

    def _enter(self, block: Block, starts_full: bool) -> None:
        warp, writer, schedule = self._warp, self._writer, self._schedule
        writer.block = self._gates[block]
        mask = self._masks[block].get()
        held = [self._params[param].get() for param in block.params]
        self._clear(block)
        is_full = starts_full and not schedule.waiting[block] and block not in schedule.after_exits
        warp.mask = warp.all_lanes if is_full else mask
        if block in schedule.may_be_empty:
            writer.leave_unless(writer.compare("ne", warp.mask, 0), self._next(block, []))

        outcome = None
        if block.instrs[0].op in SUSPENSIONS:
            # Its one predecessor was the last block written, and the warp counts as there until it resumes.
            assert warp.block is not None
            with self._parked_in_frame(block):
                outcome = self._loop.suspend(warp.block, block)
        warp.block = block
        if outcome is not None:
            self._instructions.define(block.instrs[0].result, outcome)
        for param, value in zip(block.params, held, strict=True):
            self._instructions.define(param, value)

    @contextmanager
    def _parked_in_frame(self, suspension: Block) -> Iterator[None]:
        """Some lanes may poll while others wait further on, and the next warp needs the variables."""
        frame = self._warp.frame
        blocks = sorted(self._schedule.waiting[suspension], key=self._schedule.position.__getitem__)
        variables = [self._masks[block] for block in blocks]
        variables += [self._params[param] for block in blocks for param in block.params]
        for variable in variables:
            frame.store(variable, variable.get())
        for block in blocks:
            self._clear(block)
        yield
        for variable in variables:
            variable.set(frame.load(variable, variable.kind))

    def _clear(self, block: Block) -> None:
        """Empty a block's variables, which also tells LLVM that their old values need not be kept."""
        if block in self._waited_at:
            self._masks[block].set(0)
            for param in block.params:
                self._params[param].set(undefined(self._params[param].kind))

    def _leave(self, block: Block) -> None:
        warp, writer, terminator = self._warp, self._writer, block.terminator
        if terminator.op is Op.TRAP:
            writer.jump(self._loop.exit_with(abi.STATUS_OF_FAULT[terminator.attrs.fault]))
        elif terminator.op in (Op.EXIT, Op.JUMP):
            self._take(block, [(edge, warp.mask) for edge in block.edges])
        elif block in self._schedule.divergent:
            self._take(block, list(zip(block.edges, self._edge_masks(terminator), strict=True)))
        else:
            paths = [writer.new_block("edge") for _ in block.edges]
            cases = terminator.attrs.cases if terminator.op is Op.SWITCH else (1,)
            writer.switch(warp.scalar(terminator.args[0]), dict(zip(cases, paths, strict=False)), paths[-1])
            for path, edge in zip(paths, block.edges, strict=True):
                writer.block = path
                self._take(block, [(edge, warp.mask)])

    def _edge_masks(self, terminator: Instr) -> list[Val]:
        warp, writer = self._warp, self._writer
        if terminator.op is Op.BRANCH:
            masks = [warp.satisfying(terminator.args[0])]
        else:
            value = warp.vector(terminator.args[0])
            masks = [warp.where(writer.compare("eq", value, case)) for case in terminator.attrs.cases]
        rest = warp.mask
        for mask in masks:
            rest = writer.op("xor", rest, mask)
        return [*masks, rest]

    def _take(self, block: Block, edges: list[tuple[Edge, Val]]) -> None:
        for edge, mask in edges:
            if not retires(edge):
                self._send(edge, mask)
        self._writer.jump(self._next(block, [edge for edge, _ in edges]))

    def _send(self, edge: Edge, mask: Val) -> None:
        warp, writer = self._warp, self._writer
        merges = edge in self._schedule.merging
        for param, arg in zip(edge.target.params, edge.args, strict=True):
            variable = self._params[param]
            value = warp.vector(arg) if variable.kind.lanes else warp.scalar(arg)
            variable.set(writer.select(warp.lanes(mask), value, variable.get()) if merges else value)
        waiting = self._masks[edge.target]
        waiting.set(writer.op("or", mask, waiting.get()) if merges else mask)

    def _next(self, block: Block, taken: list[Edge]) -> BasicBlock:
        target = self._schedule.next_block(block, taken)
        return self._loop.ending(block) if target is None else self._gates[target]
