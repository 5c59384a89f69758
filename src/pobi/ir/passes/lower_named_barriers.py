"""Replaces named barriers by the block's own where they are the same, and else by polling shared memory.

Each barrier then has a 64-bit word. Its fields, from the lowest bit, are the threads that have arrived,
their true votes, the true votes of the last use, and how many uses have ended. One lane arrives for its warp.
A barrier for the whole block must also ignore warps that have exited, so for its sake exits are counted.
"""

import math

from pobi.ir.builder import Builder
from pobi.ir.edit import isolate
from pobi.ir.flow import at_entry, only_if
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Attrs, Block, Const, Edge, Function, Instr, Program, Value, Variable
from pobi.ir.ops import BARRIER_NUMBERS, BARRIERS, NAMED_BARRIERS, Op
from pobi.ir.types import WARP_SIZE, Combine, Ordering, Scope, Space, Special, Type

_FIELD_MASK = (1 << 12) - 1
_VOTES_SHIFT, _RESULT_SHIFT, _USES_SHIFT = 12, 24, 36
_WORD_SIZE = 8
# After the barriers' words: 32 threads for each warp that has exited, then each warp's exited lanes.
_EXITED_THREADS = BARRIER_NUMBERS * _WORD_SIZE
_EXITED_LANES = _EXITED_THREADS + _WORD_SIZE
_MAX_WARPS = 32

_ZERO, _ALL_LANES = Const(Type.I32, 0), Const(Type.I32, -1)
_TRUE, _FALSE = Const(Type.PRED, 1), Const(Type.PRED, 0)
_SHARED = Attrs(space=Space.SHARED)
_ACQUIRE = Attrs(space=Space.SHARED, ordering=Ordering.ACQUIRE, scope=Scope.BLOCK)
_SWAP = _ACQUIRE._replace(ordering=Ordering.ACQ_REL)
_ADD = _SWAP._replace(combine=Combine.ADD)


def run(program: Program, block: Dim3 | None, *, keep_numbers: bool = False) -> bool:
    """Needs a kernel with no calls, and its constants folded.

    Barriers that become the block's own all meet each other. With `keep_numbers` they stay apart, so that
    threads which wait at different numbers deadlock, as they do on a GPU.
    """
    kernel = program.kernel
    named = [instr for instr in kernel.instructions() if instr.op in NAMED_BARRIERS]
    if not named:
        return False
    polled = _find_polled(kernel, named, None if keep_numbers else block, keep_numbers)
    for instr in named:
        if instr not in polled:
            _use_block_barrier(kernel, instr)
    if polled:
        counts_exits = any(map(_awaits_whole_block, polled))
        size = _EXITED_LANES + 4 * _MAX_WARPS if counts_exits else _EXITED_THREADS
        words = Variable("named.barriers", Space.SHARED, size, _WORD_SIZE)
        program.variables.append(words)
        for start in isolate(kernel, polled.__contains__):
            _expand(kernel, start, words)
        if counts_exits:
            _count_exits(kernel, words)
        _clear_at_entry(kernel, words)
    return True


def _operands(instr: Instr) -> tuple[Value, Value, Value]:
    """The number, the thread count and the vote of any kind of barrier."""
    args = [_ZERO, _ZERO, *instr.args] if instr.op in BARRIERS else instr.args
    return args[0], args[1], args[2] if len(args) > 2 else _FALSE


def _awaits_whole_block(instr: Instr) -> bool:
    return _operands(instr)[1] == _ZERO


def _find_polled(kernel: Function, named: list[Instr], block: Dim3 | None, keep_numbers: bool) -> set[Instr]:
    """Those that some threads may skip or not wait at, and any others that may be the same barrier.

    A computed number is taken not to be that of a plain barrier, which must go on ignoring exited threads.
    """
    whole_block = {
        _ZERO,
        Const(Type.I32, math.ceil(math.prod(block) / WARP_SIZE) * WARP_SIZE if block else 0),
    }
    numbers = {
        instr.args[0] for instr in named if instr.op is Op.NAMED_ARRIVE or instr.args[1] not in whole_block
    }
    used = {instr.args[0] for instr in named}
    if keep_numbers and all(isinstance(number, Const) for number in used):
        numbers |= used - {_ZERO}
    any_computed = not all(isinstance(number, Const) for number in numbers)

    def is_polled(instr: Instr) -> bool:
        number, threads, _ = _operands(instr)
        is_computed = not isinstance(number, Const)
        return number in numbers or (any_computed and threads != _ZERO) or (is_computed and bool(numbers))

    barriers = BARRIERS | NAMED_BARRIERS
    return {instr for instr in kernel.instructions() if instr.op in barriers and is_polled(instr)}


def _use_block_barrier(kernel: Function, instr: Instr) -> None:
    vote = instr.args[2]
    if vote == _FALSE and not any(instr.result in user.uses() for user in kernel.instructions()):
        instr.op, instr.args, instr.results = Op.BARRIER, [], []
    else:
        instr.op, instr.args = Op.BARRIER_COUNT, [vote]


def _expand(kernel: Function, start: Block, words: Variable) -> None:
    barrier, *rest = start.instrs
    start.instrs = []
    builder = Builder(kernel, start)
    builder.line = barrier.line
    number, threads, vote = _operands(barrier)
    offset = builder.op(Op.MUL, builder.op(Op.AND, number, BARRIER_NUMBERS - 1), _WORD_SIZE)
    address = _address(builder, words, offset)
    uses = _arrive(builder, address, threads, vote)
    if barrier.op is not Op.NAMED_ARRIVE:
        exited = _address(builder, words, _EXITED_THREADS) if _awaits_whole_block(barrier) else None
        votes = _field(builder, _wait(builder, address, uses, exited), _RESULT_SHIFT)
        for result in barrier.results:
            conversion = builder.emit(Op.TRUNC, [votes])
            result.instr, conversion.results = conversion, [result]
    builder.block.instrs += rest


def _arrive(builder: Builder, address: Value, threads: Value, vote: Value) -> Value:
    """Gives how many uses had ended before this one."""
    function = builder.function
    needed = builder.op(Op.SELECT, builder.op(Op.EQ, threads, 0), builder.block_threads(), threads)
    builder.emit(Op.WARP_SYNC, [_ALL_LANES])
    votes = builder.resize(builder.op(Op.POPCOUNT, builder.op(Op.BALLOT, _ALL_LANES, vote)), Type.I64)
    leader = builder.op(Op.CLZ, builder.op(Op.BIT_REVERSE, builder.op(Op.BALLOT, _ALL_LANES, _TRUE)))
    leading, ending, after = function.add_block(), function.add_block(), function.add_block(Type.I32)
    builder.branch(builder.op(Op.EQ, builder.special(Special.LANE), leader), leading, Edge(after, [_ZERO]))

    builder.block = leading
    change = builder.op(Op.ADD, builder.op(Op.SHL, votes, _VOTES_SHIFT), WARP_SIZE)
    word = builder.op(Op.ADD, builder.op(Op.ATOMIC, address, change, attrs=_ADD), change)
    uses = _uses(builder, word)
    is_last = builder.op(Op.ULE, builder.resize(needed, Type.I64), _field(builder, word, 0))
    builder.branch(is_last, ending, Edge(after, [uses]))

    builder.block = ending
    builder.op(Op.ATOMIC, address, _change_to_end_use(builder, word), attrs=_ADD)
    builder.jump(after, uses)

    builder.block = after
    return builder.op(Op.SHUFFLE, _ALL_LANES, after.params[0], leader)


def _change_to_end_use(builder: Builder, word: Value) -> Value:
    result = builder.op(Op.SHL, _field(builder, word, _VOTES_SHIFT), _RESULT_SHIFT)
    cleared = builder.op(Op.SUB, 1 << _USES_SHIFT, builder.op(Op.AND, word, (1 << _USES_SHIFT) - 1))
    return builder.op(Op.ADD, cleared, result)


def _wait(builder: Builder, address: Value, uses: Value, exited: Value | None) -> Value:
    """Gives the word. The warp votes on leaving the loop, so that its lanes provably stay together."""
    polling, waiting, after = (builder.function.add_block() for _ in range(3))
    builder.jump(polling)
    builder.block = polling
    word = builder.op(Op.LOAD, address, to=Type.I64, attrs=_ACQUIRE)
    unchanged = builder.op(Op.BALLOT, _ALL_LANES, builder.op(Op.EQ, _uses(builder, word), uses))
    builder.branch(builder.op(Op.NE, unchanged, 0), waiting, after)
    builder.block = waiting
    if exited is not None:
        _end_use_if_rest_exited(builder, address, word, exited)
    builder.jump(polling)
    builder.block = after
    return word


def _end_use_if_rest_exited(builder: Builder, address: Value, word: Value, exited: Value) -> None:
    """Every waiting thread may try, and one succeeds. With nobody missing, the last to arrive does it."""
    arrived = builder.resize(_field(builder, word, 0), Type.I32)
    missing = builder.op(Op.SUB, builder.block_threads(), arrived)
    is_excused = builder.op(Op.SLE, missing, builder.op(Op.LOAD, exited, to=Type.I32, attrs=_ACQUIRE))
    with only_if(builder, builder.op(Op.AND, builder.op(Op.SLT, 0, missing), is_excused)):
        ended = builder.op(Op.ADD, word, _change_to_end_use(builder, word))
        builder.op(Op.COMPARE_SWAP, address, word, ended, attrs=_SWAP)


def _count_exits(kernel: Function, words: Variable) -> None:
    exits = [block for block in kernel.blocks if block.terminator.op is Op.EXIT]
    builder = Builder(kernel)
    for block in exits:
        block.instrs.pop()
        Builder(kernel, block).jump(builder.block)
    warp = builder.special(Special.WARP)
    own = _address(builder, words, builder.op(Op.ADD, builder.op(Op.MUL, warp, 4), _EXITED_LANES))
    gone = builder.op(Op.ADD, builder.op(Op.ATOMIC, own, Const(Type.I32, 1), attrs=_ADD), 1)
    from_here = builder.op(Op.SUB, builder.block_threads(), builder.op(Op.MUL, warp, WARP_SIZE))
    with only_if(builder, builder.op(Op.EQ, gone, builder.op(Op.UMIN, from_here, WARP_SIZE))):
        exited = _address(builder, words, _EXITED_THREADS)
        builder.op(Op.ATOMIC, exited, Const(Type.I32, WARP_SIZE), attrs=_ADD)
    builder.emit(Op.EXIT, [])


def _clear_at_entry(kernel: Function, words: Variable) -> None:
    with at_entry(kernel) as builder:
        with only_if(builder, builder.op(Op.EQ, builder.special(Special.THREAD), 0)):
            for offset in range(0, words.size, _WORD_SIZE):
                builder.emit(Op.STORE, [_address(builder, words, offset), Const(Type.I64, 0)], attrs=_SHARED)
        builder.emit(Op.BARRIER, [])


def _address(builder: Builder, words: Variable, offset: Value | int) -> Value:
    return builder.op(Op.ADD, builder.op(Op.ADDRESS, to=Type.I32, attrs=Attrs(variable=words)), offset)


def _field(builder: Builder, word: Value, shift: int) -> Value:
    return builder.op(Op.AND, builder.op(Op.LSHR, word, shift), _FIELD_MASK)


def _uses(builder: Builder, word: Value) -> Value:
    return builder.resize(builder.op(Op.LSHR, word, _USES_SHIFT), Type.I32)
