"""Announces what orders threads or holds them up: barriers, warp operations, fences and polling loops."""

from pobi.ir.builder import Builder
from pobi.ir.cfg import Dominators
from pobi.ir.edit import split_edge
from pobi.ir.loops import Loop, find_loops
from pobi.ir.nodes import Block, Const, Function, Instr, Value
from pobi.ir.ops import BARRIERS, MATRIX_OPS, MEMORY_ACCESSES, WARP_OPS, Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.sanitizer.sites import Event, Site, Sites
from pobi.ir.sanitizer.spins import steering_parameters
from pobi.ir.types import INT_OF_WIDTH, Ordering, Type

_DIGEST_FACTOR = 0x9E3779B97F4A7C15
_ALL_LANES = Const(Type.I32, -1)


def has_warp_waits(kernel: Function) -> bool:
    return any(instr.op in WARP_OPS or instr.op in MATRIX_OPS for instr in kernel.instructions())


def announce_waits(kernel: Function, sites: Sites) -> None:
    # Only these can wait for ever. To announce exits otherwise would keep lanes from retiring early.
    counts_threads = has_warp_waits(kernel) or any(instr.op is Op.PAUSE for instr in kernel.instructions())
    _announce_polling(kernel, sites)

    def rule(builder: Builder, instr: Instr) -> None:
        if instr.op in BARRIERS:
            sites.emit(builder, Site(Event.BARRIER, instr.line, aligned=instr.attrs.aligned))
        elif instr.op in MATRIX_OPS:
            sites.emit(builder, Site(Event.WARP_OP, instr.line), _ALL_LANES)
        elif instr.op in WARP_OPS:
            sites.emit(builder, Site(Event.WARP_OP, instr.line), instr.args[0])
        elif instr.op is Op.FENCE and instr.attrs.ordering is not Ordering.ACQUIRE:
            sites.emit(builder, Site(Event.FENCE, instr.line))
        elif instr.op is Op.EXIT and counts_threads:
            sites.emit(builder, Site(Event.EXIT, instr.line))

    rewrite(kernel, rule)


def _announce_polling(kernel: Function, sites: Sites) -> None:
    loops = [loop for loop in find_loops(Dominators(kernel.entry)) if _pausing_latches(loop)]
    found = [(loop, steering_parameters(loop), _polled_line(kernel, loop)) for loop in loops]
    exits = {}
    for loop, steering, line in found:
        for latch in _pausing_latches(loop):
            builder = Builder(kernel, Block())
            if steering is None:
                sites.emit(builder, Site(Event.PROGRESS, line))
            else:
                passed = dict(zip(loop.header.params, latch.edges[0].args, strict=True))
                sites.emit(builder, Site(Event.SPIN, line), _digest(builder, [passed[p] for p in steering]))
            latch.instrs[:0] = builder.block.instrs
        if steering is not None:
            edges = [edge for block in kernel.blocks if block in loop.blocks for edge in block.edges]
            exits.update({edge: line for edge in edges if edge.target not in loop.blocks})
    for edge, line in exits.items():
        builder = Builder(kernel, Block())
        sites.emit(builder, Site(Event.PROGRESS, line))
        split_edge(kernel, edge).instrs[:0] = builder.block.instrs


def _pausing_latches(loop: Loop) -> list[Block]:
    return [latch for latch in loop.latches if any(instr.op is Op.PAUSE for instr in latch.instrs)]


def _polled_line(kernel: Function, loop: Loop) -> int:
    instrs = [instr for block in kernel.blocks if block in loop.blocks for instr in block.instrs]
    polls = [i for i in instrs if i.op in MEMORY_ACCESSES and i.attrs.ordering is not Ordering.WEAK]
    return next((instr.line for instr in polls + instrs if instr.line), 0)


def _digest(builder: Builder, values: list[Value]) -> Value:
    digest: Value = Const(Type.I64, 0)
    for value in values:
        if value.type is Type.PRED:
            bits = builder.op(Op.SELECT, value, 1, 0, to=Type.I64)
        else:
            bits = builder.resize(builder.bitcast(value, INT_OF_WIDTH[value.type.bits]), Type.I64)
        digest = builder.op(Op.ADD, builder.op(Op.MUL, digest, _DIGEST_FACTOR), bits)
    return digest
