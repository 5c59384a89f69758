"""The CPU target's pipeline, from a program to an image that the core can load."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pobi.ir.cfg import Dominators
from pobi.ir.edit import isolate, sees_warps
from pobi.ir.interface import Dim3
from pobi.ir.layout import shared_layout
from pobi.ir.lockstep import expose_shapes, general_mode, pace_warps, split_inductions
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.schedule import SUSPENSIONS
from pobi.ir.loops import find_loops, is_reducible
from pobi.ir.nodes import Function, Program
from pobi.ir.passes import (
    fit_grid,
    fold_threads,
    inline_calls,
    join_loads,
    lower_approximations,
    lower_calls,
    lower_ftz,
    lower_half,
    lower_matrix,
    lower_named_barriers,
    lower_rounding,
    mark_polling,
    normalize_loops,
    simplify,
    specialize,
    unroll_loops,
)
from pobi.ir.printer import print_program
from pobi.ir.sanitizer import Sanitizer, needs_general_mode
from pobi.ir.sanitizer.sites import Sites
from pobi.ir.types import WARP_SIZE
from pobi.targets.cpu import abi, flush_mode, x86
from pobi.targets.cpu.link import LinkedCode, link
from pobi.targets.cpu.lower_spaces import AREA_STARTS, CONSTANTS_END, SpaceLowering
from pobi.targets.cpu.machine import machine_for
from pobi.targets.cpu.matrix.calls import has_helper
from pobi.targets.cpu.options import CpuOptions, Mode
from pobi.targets.cpu.remarks import Remark, find_remarks
from pobi.targets.cpu.vectorize import vectorize
from pobi.targets.cpu.width import is_faster_scalar, possible_widths, vector_width

Dump = Callable[[str, str], None]

_MAX_BLOCK_THREADS = 1024


@dataclass(frozen=True)
class CompiledKernel:
    image: bytes
    mode: str  # "fast" or "general"
    width: int  # threads in one vector
    sites: Sites  # empty unless it is sanitized
    remarks: Callable[[], list[Remark]]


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
        sanitizer, sanitizes = Sanitizer(), self._options.sanitize
        inline_calls.run(self._program, sanitizer.sites.line_of_copy if sanitizes else None)
        if sanitizes:
            sanitizer.begin(self._program)
        local = lower_calls.run(self._program)
        self._show("lower_calls")
        flushes = self._lower_operations()
        polls = self._apply("mark_polling", mark_polling.run)
        waits_for_blocks = polls and mark_polling.may_wait_for_other_blocks(self._kernel)

        suspends = any(instr.op in SUSPENSIONS for instr in self._kernel.instructions())
        is_general = self._options.mode is Mode.GENERAL or not is_reducible(self._kernel)
        if sanitizes:
            self._apply("sanitize", sanitizer.finish)
            is_general |= needs_general_mode(self._kernel)
        # The sanitizer takes whole warps, and finds each thread's local memory from its number.
        width = WARP_SIZE if sanitizes else self._choose_width(may_be_scalar=not (is_general or suspends))
        warps_overlap = suspends or sanitizes
        shared = shared_layout(self._program)
        spaces = SpaceLowering(shared, local, self._program.interface.parameter_size, width, warps_overlap)
        self._program.variables += [*AREA_STARTS.values(), CONSTANTS_END]
        self._apply("lower_spaces", spaces.run)
        self._apply("simplify", simplify.run)

        analysis = None if is_general else self._analyze(width)
        if analysis and suspends and self._pace_warps(analysis):
            analysis = self._analyze(width)
        hazard = analysis.find_hazard() if analysis else None
        if analysis is None or hazard:
            is_general = True
            self._apply("normalize_loops", normalize_loops.run)
            self._apply("general_mode", general_mode.run)
            self._apply("simplify", simplify.run)
            analysis = self._analyze(width)
        if self._apply("split_inductions", partial(split_inductions.run, analysis=analysis)):
            analysis = Analysis(self._kernel, width)

        vectorized = vectorize(self._kernel, analysis, self._machine, self._options, flushes)
        header = abi.KernelImageHeader(
            flags=abi.ImageFlags.POLLS * waits_for_blocks | abi.ImageFlags.USES_STACK * local.recursive,
            shared_size=shared.size,
            local_size=local.size,
            frame_size=vectorized.frame_size,
        )
        image = _image(header, self._generate(vectorized.llvm))
        remarks = partial(find_remarks, self._kernel, analysis, vectorized.costs, hazard)
        return CompiledKernel(image, "general" if is_general else "fast", width, sanitizer.sites, remarks)

    def _lower_operations(self) -> bool:
        """Leave only what LLVM has. Reports whether the processor must flush subnormals."""
        block = self._options.block
        self._apply("lower_matrix", partial(lower_matrix.run, keep=has_helper))
        self._apply("specialize", partial(specialize.run, block=block))
        self._apply("simplify", simplify.run)
        if block and self._options.grid:
            self._fit_launch(math.prod(block), self._options.grid)
        if not self._options.sanitize:
            self._apply("join_loads", join_loads.run)
        self._apply(
            "lower_named_barriers",
            lambda _: lower_named_barriers.run(self._program, block, keep_numbers=self._options.sanitize),
        )
        flushes = flush_mode.suits(self._kernel, self._machine)
        is_flushed = flush_mode.is_flushed_by_hardware if flushes else lambda instr: False
        self._apply("expose_shapes", expose_shapes.run)
        self._apply("lower_half", lower_half.run)
        self._apply("lower_approximations", lower_approximations.run)
        self._apply("lower_ftz", partial(lower_ftz.run, keep=is_flushed))
        self._apply(
            "lower_rounding", partial(lower_rounding.run, keep=partial(x86.rounds_natively, self._machine))
        )
        self._apply("simplify", simplify.run)
        return flushes

    def _fit_launch(self, threads: int, grid: Dim3) -> None:
        self._apply("fold_threads", partial(fold_threads.run, threads=threads))
        self._apply("simplify", simplify.run)
        if self._apply("unroll_loops", unroll_loops.run):
            self._apply("simplify", simplify.run)
        self._apply("fit_grid", partial(fit_grid.run, grid=grid, threads=threads))

    def _choose_width(self, may_be_scalar: bool) -> int:
        kernel = self._kernel
        if self._options.width in possible_widths(kernel, self._options.block, may_be_scalar):
            return self._options.width
        width = vector_width(kernel, self._machine, self._options.block)
        if may_be_scalar and not sees_warps(kernel) and find_loops(Dominators(kernel.entry)):
            return 1 if is_faster_scalar(kernel, self._analyze(width), self._machine) else width
        return width

    def _pace_warps(self, analysis: Analysis) -> bool:
        threads = math.prod(self._options.block or [_MAX_BLOCK_THREADS])
        pace = partial(pace_warps.run, analysis=analysis, threads=threads)
        return threads > analysis.width and self._apply("pace_warps", pace)

    def _analyze(self, width: int) -> Analysis:
        self._apply("normalize_loops", normalize_loops.run)
        isolate(self._kernel, lambda instr: instr.op in SUSPENSIONS)
        return Analysis(self._kernel, width)

    def _generate(self, text: str) -> LinkedCode:
        if self._dump:
            self._dump("llvm", text)
        module = self._machine.optimize(text, self._options.unroll)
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


def _image(header: abi.KernelImageHeader, linked: LinkedCode) -> bytes:
    header.magic = abi.MAGIC
    header.code_size = len(linked.code)
    header.entry_offset = linked.entry_offset
    header.import_count = len(linked.imports)
    imports = [bytes(abi.KernelImport(name.encode(), offset)) for name, offset in linked.imports.items()]
    return b"".join([bytes(header), *imports, linked.code])
