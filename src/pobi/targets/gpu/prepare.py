"""The passes that every GPU target runs first, from a program to a `Kernel`."""

import math
from collections.abc import Callable
from functools import partial

from pobi.ir.edit import sees_warps
from pobi.ir.layout import align_up, shared_layout
from pobi.ir.nodes import Function, Program
from pobi.ir.ops import Op
from pobi.ir.passes import (
    inline_calls,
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
)
from pobi.ir.printer import print_program
from pobi.targets.gpu import (
    abi,
    convergence,
    lower_atomics,
    lower_collectives,
    lower_signals,
    lower_spaces,
    lower_specials,
    services,
)
from pobi.targets.gpu.kernel import Kernel
from pobi.targets.gpu.options import GpuOptions, Hardware

Dump = Callable[[str, str], None]

_MAX_BLOCK_THREADS = 1024
# Programs size their stack limit for NVIDIA's frames, which can be smaller than ours.
_STACK_FACTOR = 4
_ALIGN = 16


def prepare(program: Program, options: GpuOptions, hardware: Hardware, dump: Dump | None = None) -> Kernel:
    """Changes the program on the way. `dump` gets each stage's text."""
    return _Preparation(program, options, hardware, dump).run()


class _Preparation:
    def __init__(self, program: Program, options: GpuOptions, hardware: Hardware, dump: Dump | None) -> None:
        self._program = program
        self._kernel = program.kernel
        self._options = options
        self._hardware = hardware
        self._dump = dump
        self._flags = abi.ImageFlags(0)
        self._block = options.block or program.interface.required_block
        limit = min(program.interface.max_threads or _MAX_BLOCK_THREADS, _MAX_BLOCK_THREADS)
        self._threads = math.prod(self._block) if self._block else limit
        self._local_size = 0

    def run(self) -> Kernel:
        self._show("input")
        self._lower_calls()
        self._lower_threads()
        self._lower_memory()
        self._lower_arithmetic()
        mode = self._lower_waiting()
        self._lower_specials(keeps_thread=abi.ImageFlags.LINEAR_BLOCK in self._flags)
        shared = shared_layout(self._program)
        self._apply("place", partial(lower_spaces.place, shared=shared))
        self._apply("simplify", simplify.run)
        self._apply("normalize_loops", normalize_loops.run)
        in_argument = abi.ImageFlags.PARAMETERS_IN_MEMORY not in self._flags
        return Kernel(
            name=self._program.interface.name,
            function=self._kernel,
            block=self._block,
            max_threads=self._threads,
            flags=self._flags,
            argument_size=align_up(
                abi.LAUNCH_SIZE + in_argument * self._program.interface.parameter_size, _ALIGN
            ),
            shared_size=shared.size,
            has_dynamic_shared=any(variable.dynamic for variable in self._program.variables),
            local_size=self._local_size,
            mode=mode,
        )

    def _lower_calls(self) -> None:
        self._flags |= services.run(self._program)
        inline_calls.run(self._program)
        local = lower_calls.run(self._program)
        self._show("lower_calls")
        self._flag(abi.ImageFlags.RECURSES, local.recursive)
        stack_size = _STACK_FACTOR * self._options.stack_size * local.recursive
        self._local_size = align_up(local.size + stack_size, _ALIGN)

    def _lower_threads(self) -> None:
        self._apply("resolve_matrix_accesses", lower_spaces.resolve_matrix_accesses)
        self._apply("lower_matrix", partial(lower_matrix.run, keep=self._hardware.is_native))
        self._apply("simplify", simplify.run)
        self._apply("lower_named_barriers", lambda _: lower_named_barriers.run(self._program, self._block))
        self._apply("lower_counts", lambda _: lower_collectives.lower_counts(self._program))
        if sees_warps(self._kernel):
            self._flags |= abi.ImageFlags.LINEAR_BLOCK
            self._apply("specialize", partial(specialize.run, block=self._block))
        self._lower_specials(keeps_thread=True)
        self._apply("simplify", simplify.run)

    def _lower_specials(self, keeps_thread: bool) -> None:
        lower = partial(lower_specials.run, block=self._block, local_size=self._local_size)
        self._apply("lower_specials", partial(lower, keeps_thread=keeps_thread))

    def _lower_memory(self) -> None:
        hardware, size = self._hardware, self._program.interface.parameter_size
        is_too_large = align_up(abi.LAUNCH_SIZE + size, _ALIGN) > hardware.max_argument_size
        in_memory = is_too_large or lower_spaces.takes_parameter_address(self._kernel)
        self._flag(abi.ImageFlags.PARAMETERS_IN_MEMORY, in_memory)
        spaces = lower_spaces.SpaceLowering(self._kernel, hardware.has_generic_addresses, size * in_memory)
        self._apply("lower_spaces", spaces.run)
        self._apply("lower_atomics", partial(lower_atomics.run, keep=hardware.is_native))

    def _lower_arithmetic(self) -> None:
        is_native = self._hardware.is_native
        self._apply("lower_half", partial(lower_half.run, keep=is_native))
        self._apply("lower_approximations", partial(lower_approximations.run, keep=is_native))
        self._apply("lower_ftz", partial(lower_ftz.run, keep=is_native))
        self._apply("lower_rounding", partial(lower_rounding.run, keep=is_native))
        self._apply("simplify", simplify.run)

    def _lower_waiting(self) -> str:
        hardware = self._hardware
        if self._apply("mark_polling", mark_polling.run):
            self._flag(abi.ImageFlags.TAKES_TICKETS, mark_polling.may_wait_for_other_blocks(self._kernel))
            self._apply("let_pollers_give_up", lower_signals.let_pollers_give_up)
        if not hardware.barriers_ignore_exits:
            self._apply("lower_traps", lower_signals.lower_traps)
        mode = convergence.run(self._program, hardware, self._threads, self._options.general)
        self._show("convergence")
        self._apply("lower_traps", lower_signals.lower_traps)
        if any(
            instr.op is Op.CLOCK and not hardware.is_native(instr) for instr in self._kernel.instructions()
        ):
            self._flags |= abi.ImageFlags.READS_HOST_CLOCK
            self._apply("lower_clock", lower_signals.lower_clock)
        if abi.ImageFlags.TAKES_TICKETS in self._flags:
            self._apply("number_blocks", lambda _: lower_specials.number_blocks_as_they_start(self._program))
        return mode

    def _flag(self, flag: abi.ImageFlags, applies: bool) -> None:
        if applies:
            self._flags |= flag

    def _apply(self, name: str, run: Callable[[Function], bool]) -> bool:
        changed = run(self._kernel)
        if changed:
            self._show(name)
        return changed

    def _show(self, stage: str) -> None:
        if self._dump:
            self._dump(stage, print_program(self._program))
