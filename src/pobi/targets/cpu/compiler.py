"""The CPU target's pipeline, from a program to an image that the core can load."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pobi.ir.cfg import Dominators
from pobi.ir.edit import isolate
from pobi.ir.interface import Dim3
from pobi.ir.layout import shared_layout
from pobi.ir.lockstep import general_mode, split_inductions
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.schedule import SUSPENSIONS
from pobi.ir.loops import find_loops
from pobi.ir.nodes import Function, Instr, Program
from pobi.ir.ops import WARP_OPS, Op
from pobi.ir.passes import (
    inline_calls,
    lower_approximations,
    lower_calls,
    lower_ftz,
    lower_half,
    lower_rounding,
    mark_polling,
    normalize_loops,
    simplify,
    specialize,
)
from pobi.ir.printer import print_program
from pobi.ir.types import WARP_SIZE, Ordering
from pobi.targets.cpu import abi, x86
from pobi.targets.cpu.link import LinkedCode, link
from pobi.targets.cpu.lower_spaces import AREA_STARTS, CONSTANTS_END, SpaceLowering
from pobi.targets.cpu.machine import Machine, machine_for
from pobi.targets.cpu.options import CpuOptions, Mode
from pobi.targets.cpu.vectorize import vectorize

Dump = Callable[[str, str], None]

_MIN_WIDTH = 4


@dataclass(frozen=True)
class CompiledKernel:
    image: bytes
    mode: str  # "fast" or "general"
    width: int  # threads in one vector


def compile_kernel(program: Program, options: CpuOptions, dump: Dump | None = None) -> CompiledKernel:
    """Compile the program's kernel, changing the program on the way. `dump` gets each stage's text."""
    return _Compilation(program, options, dump).run()


class _Compilation:
    def __init__(self, program: Program, options: CpuOptions, dump: Dump | None) -> None:
        self._program = program
        self._kernel = program.kernel
        self._options = options
        self._machine = machine_for(options.instruction_set)
        self._dump = dump

    def run(self) -> CompiledKernel:
        self._show("input")
        inline_calls.run(self._program)
        local = lower_calls.run(self._program)
        self._show("lower_calls")
        self._lower_operations()
        polls = self._apply("mark_polling", mark_polling.run)

        is_general = self._options.mode is Mode.GENERAL or not _is_reducible(self._kernel)
        width = _choose_width(self._kernel, self._machine, self._options.block)
        shared = shared_layout(self._program)
        suspends = any(instr.op in SUSPENSIONS for instr in self._kernel.instructions())
        spaces = SpaceLowering(shared, local, self._program.interface.parameter_size, width, suspends)
        self._program.variables += [*AREA_STARTS.values(), CONSTANTS_END]
        self._apply("lower_spaces", spaces.run)
        self._apply("simplify", simplify.run)

        analysis = None if is_general else self._analyze(width)
        if analysis is None or not analysis.is_safe():
            is_general = True
            self._apply("normalize_loops", normalize_loops.run)
            self._apply("general_mode", general_mode.run)
            self._apply("simplify", simplify.run)
            analysis = self._analyze(width)
        if self._apply("split_inductions", partial(split_inductions.run, analysis=analysis)):
            analysis = Analysis(self._kernel, width)

        vectorized = vectorize(self._kernel, analysis, self._machine, self._options.block)
        header = abi.KernelImageHeader(
            flags=abi.ImageFlags.POLLS * polls | abi.ImageFlags.USES_STACK * local.recursive,
            shared_size=shared.size,
            local_size=local.size,
            frame_size=vectorized.frame_size,
        )
        return CompiledKernel(
            _image(header, self._generate(vectorized.llvm)), "general" if is_general else "fast", width
        )

    def _lower_operations(self) -> None:
        self._apply("specialize", partial(specialize.run, block=self._options.block))
        self._apply("lower_half", lower_half.run)
        self._apply("lower_approximations", lower_approximations.run)
        self._apply("lower_ftz", lower_ftz.run)
        self._apply(
            "lower_rounding", partial(lower_rounding.run, keep=partial(x86.rounds_natively, self._machine))
        )
        self._apply("simplify", simplify.run)

    def _analyze(self, width: int) -> Analysis:
        self._apply("normalize_loops", normalize_loops.run)
        isolate(self._kernel, lambda instr: instr.op in SUSPENSIONS)
        return Analysis(self._kernel, width)

    def _generate(self, text: str) -> LinkedCode:
        if self._dump:
            self._dump("llvm", text)
        module = self._machine.optimize(text)
        if self._dump:
            self._dump("llvm-optimised", str(module))
            self._dump("assembly", self._machine.assembly(module))
        return link(self._machine.object_code(module), abi.ENTRY)

    def _apply(self, name: str, run: Callable[[Function], bool]) -> bool:
        changed = run(self._kernel)
        if changed:
            self._show(name)
        return changed

    def _show(self, stage: str) -> None:
        if self._dump:
            self._dump(stage, print_program(self._program))


def _is_reducible(function: Function) -> bool:
    return all(loop.natural for loop in find_loops(Dominators(function.entry)))


def _choose_width(function: Function, machine: Machine, block: Dim3 | None) -> int:
    """A kernel that cannot tell where warps begin and end may run in vectors of any size."""
    if any(map(_sees_warps, function.instructions())):
        return WARP_SIZE
    # Two registers for each value give the processor two independent chains of work.
    width = 2 * machine.register_lanes
    if block is None:
        return width
    while width > _MIN_WIDTH and width // 2 >= math.prod(block):
        width //= 2
    row_width = math.gcd(width, block[0])
    has_rows = block[0] < math.prod(block)
    return row_width if has_rows and row_width >= min(8, machine.register_lanes) else width


def _sees_warps(instr: Instr) -> bool:
    """Older code counts on lockstep between volatile accesses, with no warp operation to say so."""
    is_volatile = instr.op in (Op.LOAD, Op.STORE) and instr.attrs.ordering is not Ordering.WEAK
    return is_volatile or instr.op in WARP_OPS or instr.op is Op.ACTIVE_MASK


def _image(header: abi.KernelImageHeader, linked: LinkedCode) -> bytes:
    header.magic = abi.MAGIC
    header.code_size = len(linked.code)
    header.entry_offset = linked.entry_offset
    header.import_count = len(linked.imports)
    imports = [bytes(abi.KernelImport(name.encode(), offset)) for name, offset in linked.imports.items()]
    return b"".join([bytes(header), *imports, linked.code])
