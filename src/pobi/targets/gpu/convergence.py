"""Makes threads that wait for each other behave as on sm_70, whatever the hardware guarantees.

Each kernel takes the first of these modes that is provably right:

    direct   The hardware's own barriers and warp operations. Without lanes in lockstep, warp operations
             go through shared memory, and the whole block must come to each together.
    warp     The general mode, scheduled by each warp. It needs 32 lanes in lockstep, and barriers that
             ignore exits.
    block    The general mode, scheduled by the whole block: see `block_dispatcher.py`.

With lanes in lockstep, the last two schedule only the waits that need it: see `gathered.py`.
"""

from collections.abc import Sequence
from functools import partial

from pobi.ir.builder import Builder
from pobi.ir.edit import isolate
from pobi.ir.flow import expand
from pobi.ir.layout import align_up
from pobi.ir.lockstep import general_mode
from pobi.ir.lockstep.schedule import SUSPENSIONS
from pobi.ir.loops import is_reducible
from pobi.ir.nodes import Const, Function, Instr, Program, Value
from pobi.ir.ops import WARP_OPS, Op
from pobi.ir.passes import normalize_loops
from pobi.ir.types import WARP_SIZE, Ordering, Space, Type
from pobi.targets.gpu import exchange, gathered, lower_collectives, merge_barriers
from pobi.targets.gpu.block_dispatcher import BlockDispatcher, Board
from pobi.targets.gpu.options import Hardware
from pobi.targets.gpu.uniformity import Uniformity

_WAITS = SUSPENSIONS | WARP_OPS


def run(program: Program, hardware: Hardware, threads: int, force_general: bool) -> str:
    """Gives the mode. `threads` is the most that a block has. Needs `mark_polling` to have run."""
    kernel, slots = program.kernel, align_up(threads, WARP_SIZE)
    if not hardware.lockstep:
        _keep_volatile_accesses_in_step(kernel)
    if not force_general and is_reducible(kernel) and _may_run_directly(kernel, hardware, threads):
        if hardware.lockstep:
            lower_collectives.lower_in_lockstep(kernel, hardware.is_native)
        else:
            exchange.lower_uniform(program, slots)
        return "direct"
    normalize_loops.run(kernel)
    if hardware.lockstep == WARP_SIZE and hardware.barriers_ignore_exits:
        general_mode.run(kernel, find_gathered=partial(gathered.find, may_stay=lambda _: True))
        lower_collectives.lower_in_lockstep(kernel, hardware.is_native)
        return "warp"
    _run_by_block(program, hardware, slots)
    return "block"


def _run_by_block(program: Program, hardware: Hardware, slots: int) -> None:
    kernel = program.kernel
    _match_for_active_masks(kernel)
    scheduler = partial(BlockDispatcher, Board(program, slots))
    if not hardware.lockstep:
        general_mode.run(kernel, scheduler)
        return
    _keep_volatile_accesses_in_step(kernel)
    general_mode.run(kernel, scheduler, partial(gathered.find, may_stay=_is_for_lanes_in_lockstep))
    lower_collectives.lower_in_lockstep(kernel, hardware.is_native)


def _is_for_lanes_in_lockstep(wait: Instr) -> bool:
    """Only the scheduler knows an empty mask, which stands for the active lanes."""
    return wait.op in WARP_OPS and wait.args[0] != Const(Type.I32, 0)


def _may_run_directly(kernel: Function, hardware: Hardware, threads: int) -> bool:
    ops = {instr.op for instr in kernel.instructions()}
    together = SUSPENSIONS if hardware.lockstep else _WAITS | {Op.ACTIVE_MASK}
    if ops.isdisjoint(together | _WAITS):
        return True
    normalize_loops.run(kernel)
    isolate(kernel, lambda instr: instr.op in SUSPENSIONS)
    is_hardware = hardware.barriers_ignore_exits
    if (
        hardware.lockstep
        and ops & WARP_OPS
        and not Uniformity(kernel, WARP_SIZE, is_hardware).warp_ops_are_safe()
    ):
        return False
    if ops.isdisjoint(together):
        return True
    if is_hardware:
        wave = Uniformity(kernel, hardware.lockstep, in_lockstep=True)
        if merge_barriers.run(kernel, wave.stranded_at_barriers()):
            # Each time leaves fewer barriers, so this ends.
            return _may_run_directly(kernel, hardware, threads)
        return wave.live_lanes_reach_barriers() and wave.polling_ends()
    return Uniformity(kernel, 1 << (threads - 1).bit_length(), in_lockstep=False).all_reach(together)


def _keep_volatile_accesses_in_step(kernel: Function) -> None:
    """Older code passes values between lanes through volatile shared memory, counting on lockstep."""
    for block in kernel.blocks:
        instrs, block.instrs = block.instrs, []
        previous = None
        for instr in instrs:
            if _is_volatile_shared(instr):
                if instr.op is not previous:
                    block.instrs.append(Instr(Op.PAUSE, [], line=instr.line))
                previous = instr.op
            block.instrs.append(instr)


def _is_volatile_shared(instr: Instr) -> bool:
    is_relaxed = instr.op in (Op.LOAD, Op.STORE) and instr.attrs.ordering is Ordering.RELAXED
    return is_relaxed and instr.attrs.space in (Space.SHARED, Space.GENERIC)


def _match_for_active_masks(kernel: Function) -> None:
    """The active lanes are those that come to the same place in the same round."""
    places = [instr for instr in kernel.instructions() if instr.op is Op.ACTIVE_MASK]
    numbers = {instr: Const(Type.I32, number) for number, instr in enumerate(places)}

    def expansion(code: Builder, instr: Instr) -> Sequence[Value] | None:
        return [code.op(Op.MATCH, 0, numbers[instr])] if instr in numbers else None

    expand(kernel, expansion)
