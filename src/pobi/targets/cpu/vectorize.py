"""Turns a kernel that is safe in lockstep into an LLVM function that runs one block."""

import math
from dataclasses import dataclass

from pobi.ir.edit import dominators_with_entries, invariant_instructions
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.schedule import SUSPENSIONS
from pobi.ir.nodes import Function, Instr
from pobi.targets.cpu import abi, flush_mode
from pobi.targets.cpu.control_flow import ControlFlow
from pobi.targets.cpu.environment import Environment, specials_of_warp
from pobi.targets.cpu.frame import Frame
from pobi.targets.cpu.instructions import Instructions
from pobi.targets.cpu.machine import Machine
from pobi.targets.cpu.options import CpuOptions
from pobi.targets.cpu.remarks import Cost
from pobi.targets.cpu.tables import Tables
from pobi.targets.cpu.warp import Warp
from pobi.targets.cpu.warp_loop import WarpLoop
from pobi.targets.llvm.writer import I32, PTR, Module

_ENTRY_PARAMS = (PTR, PTR, I32, I32, I32)


@dataclass(frozen=True)
class Vectorized:
    llvm: str
    frame_size: int  # for each thread
    costs: dict[Instr, Cost]  # of those that are not plain vector instructions


def vectorize(
    function: Function, analysis: Analysis, machine: Machine, options: CpuOptions, flushes: bool
) -> Vectorized:
    """Each suspension must be the first instruction of a block that is entered only by a jump."""
    module = Module(f"{machine.function_attributes} {flush_mode.FUNCTION_ATTRIBUTES if flushes else ''}")
    _write_entry(module, flushes)
    writer = module.define("run_block", I32, (*_ENTRY_PARAMS, PTR))
    frames = writer.params[-1]
    writer.unaliased.add(frames)

    resumptions = [each for each in analysis.schedule.blocks() if each.instrs[0].op in SUSPENSIONS]
    frame = Frame(writer, frames)
    waiting = analysis.schedule.waiting
    parked = [each for each in analysis.schedule.blocks() if any(each in waiting[at] for at in resumptions)]
    tables = Tables(function, analysis, math.prod(options.block) if options.block else None)
    unbroken = dominators_with_entries(function, resumptions + parked)
    warp = Warp(writer, frame, machine, analysis, unbroken, tables)
    environment = Environment(writer)
    loop = WarpLoop(warp, environment.thread_count(options.block), resumptions, environment.resumes())
    instructions = Instructions(warp, environment, options)

    # LLVM hoists these out of a plain loop over warps by itself, but not out of a warp's frame.
    invariants = (
        invariant_instructions(analysis.schedule.blocks(), specials_of_warp(warp.width))
        if resumptions
        else []
    )
    with writer.at(writer.entry):
        for instr in invariants:
            instructions.write(instr)

    ControlFlow(warp, loop, instructions).write(set(invariants))
    frame_size = math.ceil(frame.finish() / warp.width)
    return Vectorized(str(module), frame_size, instructions.costs)


def _write_entry(module: Module, flushes: bool) -> None:
    """LLVM can be told that nothing else points into the frames only if they are a parameter."""
    writer = module.define(abi.ENTRY, I32, _ENTRY_PARAMS, exported=True)
    frames = writer.load(PTR, writer.offset(writer.params[1], abi.KernelWorkspace.frames.offset))
    if flushes:
        flush_mode.switch(writer, on=True)
    status = writer.call("run_block", I32, *writer.params, frames)
    if flushes:
        flush_mode.switch(writer, on=False)
    writer.finish(status)
