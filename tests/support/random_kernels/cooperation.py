"""Barriers and warp operations whose results do not depend on the schedule.

Barriers are written only where the block has not split, and warp operations only where the context
knows which lanes will come. Threads may have exited before either.
"""

from contextlib import contextmanager

from tests.support.random_kernels.arithmetic import any_kind, condition, operand, select
from tests.support.random_kernels.memory import (
    Shape,
    any_index,
    any_shape,
    count_into,
    element,
    read,
    shared_base,
    write,
)
from tests.support.random_kernels.writer import WHOLE_WARP, Kind

_SLOT_SIZE = 16


def barrier(w):
    if w.maybe(0.4):
        w.emit("bar.sync", 0)
        return
    type, name = w.choose(("u32", "popc.u32"), ("u32", "popc.u32"), ("pred", "and.pred"), ("pred", "or.pred"))
    result = w.keep(w.op(type, f"bar.red.{name}", 0, condition(w, any_kind(w))))
    result.kind = Kind.UNIFORM


def _zeroed_tile(w):
    """A slot of shared memory for each thread, which is defined even after that thread has exited."""
    with w.at_start():
        base = shared_base(w, _SLOT_SIZE * w.module.block_size)
        zero = w.op("u32", "mov.u32", 0)
        own = element(w, base, w["thread"], _SLOT_SIZE)
        w.emit("st.shared.v4.u32", f"[{own}]", f"{{{zero}, {zero}, {zero}, {zero}}}")
        w.emit("bar.sync", 0)
    return base


@contextmanager
def exchange(w):
    """Threads write shared memory before a barrier, and read each other's after the enclosed code."""
    size = w.module.block_size
    if w.has("atomics") and w.maybe():
        shape, base = Shape("u64", "u64"), _zeroed_tile(w)
        count_into(w, ".shared", base, size)
    else:
        shape = any_shape(w)
        base = _zeroed_tile(w) if w.has("exits") else shared_base(w, shape.size * size)
        index = w.op("u32", "sub.u32", size - 1, w["thread"]) if w.maybe(0.3) else w["thread"]
        write(w, ".shared", shape, f"[{element(w, base, index, shape.size)}]")
    barrier(w)
    yield
    for _ in range(w.between(1, 2)):
        read(w, ".shared", shape, f"[{element(w, base, any_index(w, size), shape.size)}]")
    if w.context.loops:
        w.emit("bar.sync", 0)


def warp_operation(w):
    members = w.context.members
    passes_memory = w.is_kernel and members == WHOLE_WARP and not w.module.has_absent_lanes
    if passes_memory and w.module.shared_size < 16384 and w.maybe(0.15):
        _warp_exchange(w)
    else:
        w.keep(plan_warp_operation(w)())


def _warp_exchange(w):
    shape = any_shape(w)
    base = shared_base(w, shape.size * w.module.block_size)
    write(w, ".shared", shape, f"[{element(w, base, w['thread'], shape.size)}]")
    w.emit("bar.warp.sync", WHOLE_WARP)
    partner = w.op("u32", "xor.b32", w["thread"], w.between(1, 31))
    read(w, ".shared", shape, f"[{element(w, base, partner, shape.size)}]")
    w.emit("bar.warp.sync", WHOLE_WARP)


def plan_warp_operation(w):
    """A function that writes one kind of warp operation, with new operands each time that it is called."""
    members = w.context.members
    if w.maybe():
        return _plan_shuffle(w)
    type, mnemonic = w.choose(
        ("u32", "vote.sync.ballot.b32"),
        ("pred", f"vote.sync.{w.choose('all', 'any', 'uni')}.pred"),
        ("u32", f"match.{w.choose('any', 'any', 'all')}.sync.b{w.choose(32, 64)}"),
        ("u32", f"redux.sync.{w.choose('add.u32', 'min.s32', 'max.u32', 'and.b32', 'or.b32', 'xor.b32')}"),
    )

    def write_operation():
        if mnemonic.startswith("vote"):
            source = condition(w, any_kind(w))
        else:
            source = operand(w, f"u{mnemonic[-2:]}", any_kind(w))
        if mnemonic.startswith("match"):
            source = w.op(source.type, f"and.b{mnemonic[-2:]}", source, w.choose(3, 40, -1))
        return w.op(type, mnemonic, source, members, kind=Kind.VARYING)

    return write_operation


def _plan_shuffle(w):
    members, mode = w.context.members, w.choose("idx", "up", "down", "bfly")
    segment = w.choose(32, 32, 32, 16, 4)
    control = (32 - segment) << 8 | (0 if mode == "up" else 31)
    present = None
    if members != WHOLE_WARP or w.module.has_absent_lanes:
        present = w.op("u32", "vote.sync.ballot.b32", w.op("pred", "setp.lt.u32", w["lane"], 32), members)

    def write_shuffle():
        value = operand(w, "u32", any_kind(w))
        amount = w.between(0, segment - 1)
        if w.maybe(0.4):
            amount = w.op("u32", "and.b32", operand(w, "u32", any_kind(w)), segment - 1)
        result, in_range = w.register("u32"), w.register("pred")
        w.emit(f"shfl.sync.{mode}.b32", f"{result}|{in_range}", value, amount, control, members)
        if present is None:
            return result
        # What an absent lane gives is unspecified, so it is dropped.
        lane = w.op("u32", "and.b32", w["lane"], 32 - segment) if mode == "idx" else w["lane"]
        source = w.op("u32", {"up": "sub.u32", "bfly": "xor.b32"}.get(mode, "add.u32"), lane, amount)
        bit = w.op("u32", "bfe.u32", present, select(w, source, w["lane"], in_range), 1)
        return select(w, result, value, w.op("pred", "setp.ne.u32", bit, 0))

    return write_shuffle
