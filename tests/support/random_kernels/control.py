"""Statements, and the control flow that nests them.

Whether a construct may split the block is settled before its body is written, so that the body knows
if it can hold barriers and warp operations. Every loop counts up to a small limit.
"""

from contextlib import contextmanager

from tests.support.random_kernels import arithmetic, cooperation, memory
from tests.support.random_kernels.arithmetic import any_kind, condition, move, observe, operand
from tests.support.random_kernels.writer import Kind, Target

_MAX_DEPTH = 4
_MAX_LOOPS = 3


def statement(w):
    context, module = w.context, w.module
    module.statements_left -= 1
    nests = context.depth < _MAX_DEPTH and module.statements_left > 0
    loops = nests and context.loops < _MAX_LOOPS
    together = context.divergence == 0
    choices = [
        (arithmetic.compute, 4, True),
        (arithmetic.declare, 0.5, True),
        (arithmetic.assign, 4, context.depth > 0),
        (memory.load, 3, w.has("loads")),
        (memory.store, 2.5, w.has("stores")),
        (memory.wrapping_load, 1.5, w.has("wrapping")),
        (memory.private, 2.5, w.has("private")),
        (memory.atomic, 1.5, w.has("atomics")),
        (memory.lock, 1.5, w.has("locks") and context.loops < 2),
        (cooperation.barrier, 2, w.has("barriers") and together),
        (cooperation.warp_operation, 4, w.has("warps") and context.members),
        (_exchange, 3, w.has("barriers") and together and w.is_kernel and module.shared_size < 16384),
        (_if, 4, w.has("branches") and nests),
        (_switch, 1.5, w.has("switches") and nests),
        (_region, 1, w.has("jumps") and nests),
        (_loop, 3, w.has("loops") and loops),
        (_grid_stride_loop, 2, w.has("grid_stride") and loops and not context.loops),
        (_two_entry_loop, 2, w.has("irreducible") and loops),
        (_split, 3, w.has("split") and context.members),
        (_jump, 4, w.has("jumps") and _targets(w)),
        (_exit, 1, w.has("exits")),
        (w.call, 2, (w.has("calls") or w.has("recursion")) and nests and context.loops < 2),
    ]
    possible = [(write, weight) for write, weight, allowed in choices if allowed]
    writers, weights = zip(*possible, strict=True)
    module.chance.choices(writers, weights)[0](w)


@contextmanager
def scope(w, divergent=False, **changes):
    """Values made inside are forgotten at the end, where those never used go into the checksum."""
    if divergent:
        changes = {"divergence": w.context.divergence + 1, "members": None} | changes
    outer = len(w.values)
    with w.within(depth=w.context.depth + 1, **changes):
        yield
        observe_unused(w, outer)
    del w.values[outer:]


def observe_unused(w, start=0):
    for value in w.values[start:]:
        if not value.used:
            observe(w, value)


def statements(w):
    statement(w)
    while w.module.statements_left > 0 and w.maybe(0.62):
        statement(w)


def _body(w, divergent, **changes):
    with scope(w, divergent, **changes):
        statements(w)


def _skip_unless(w, test, label):
    test.used = True
    w.emit("bra", label, guard=f"!{test}")


def _exchange(w):
    with cooperation.exchange(w):
        if w.maybe(0.3):
            statement(w)


def _if(w):
    members = w.context.members
    if members and w.has("warps") and w.maybe(0.25):
        # Whole warps take each side.
        test = w.op("pred", "setp.lt.u32", w["thread"], 32 * w.between(1, 2))
        masks = [members, members]
    else:
        test = condition(w, any_kind(w))
        masks = [None if test.kind else members] * 2
        if members and test.kind and w.has("masks"):
            masks = [str(w.op("u32", "vote.sync.ballot.b32", f"{no}{test}", members)) for no in ("", "!")]
    otherwise, end = w.label(), w.label()
    _skip_unless(w, test, otherwise)
    _body(w, test.kind, members=masks[0])
    if w.maybe():
        w.emit("bra.uni" if test.kind is Kind.UNIFORM and not w.context.divergence else "bra", end)
        w.place(otherwise)
        _body(w, test.kind, members=masks[1])
        w.place(end)
    else:
        w.place(otherwise)


def _switch(w):
    labels, end = [w.label() for _ in range(w.between(2, 4))], w.label()
    table = [*labels, w.choose(end, *labels)]
    selector = w.op("u32", "rem.u32", operand(w, "u32", any_kind(w)), len(table))
    if w.maybe(0.7):
        name = w.label()
        w.lines.append(f"{name}: .branchtargets {', '.join(table)};")
        w.emit("brx.idx", selector, name)
    else:
        for case, label in enumerate(table[:-1]):
            w.emit("bra", label, guard=w.op("pred", "setp.eq.u32", selector, case))
        w.emit("bra", table[-1])
    for label in labels:
        w.place(label)
        with scope(w, selector.kind):
            statement(w)
        if w.maybe(0.75):
            w.emit("bra", end)
    w.place(end)


@contextmanager
def _with_targets(w, divergent, *labels):
    """Use this inside the scope of the construct that the labels belong to."""
    targets = (Target(label, w.context.divergence, bool(divergent)) for label in labels)
    with w.within(targets=(*w.context.targets, *targets)):
        yield


def _region(w):
    end, divergent = w.label(), w.maybe(0.7)
    with scope(w, divergent), _with_targets(w, divergent, end):
        statements(w)
        statements(w)
    w.place(end)


def _targets(w):
    return [
        target
        for target in w.context.targets
        if target.divergent or target.divergence == w.context.divergence
    ]


def _jump(w):
    target = w.choose(*_targets(w))
    test = condition(w, any_kind(w) if target.divergent else Kind.UNIFORM)
    if w.maybe():
        w.emit("bra", target.label, guard=test)
        return
    stay = w.label()
    _skip_unless(w, test, stay)
    with scope(w, test.kind):
        arithmetic.assign(w)
    w.emit("bra", target.label)
    w.place(stay)


def _exit(w):
    stay = w.label()
    # Most threads should stay, or the rest of the kernel would test little.
    test = w.op(
        "pred", "and.pred", condition(w, any_kind(w)), condition(w, w.choose(Kind.AFFINE, Kind.VARYING))
    )
    _skip_unless(w, test, stay)
    store_checksum(w)
    w.emit(w.choose("ret", "exit") if w.is_kernel else "exit")
    w.place(stay)


def store_checksum(w):
    w.emit("st.global.u32", f"[{memory.element(w, w['output'], w['id'], 4)}]", w["checksum"])


def _trip_count(w, kind):
    if kind is Kind.UNIFORM and w.maybe(0.7):
        return w.choose(w["small"], w.op("u32", "mov.u32", w.between(1, 5)))
    return w.op("u32", "and.b32", operand(w, "u32", kind), w.choose(3, 5))


def _loop(w):
    limit = _trip_count(w, any_kind(w) if w.has("divergent_loops") else Kind.UNIFORM)
    divergent = limit.kind or (w.has("divergent_loops") and w.has("jumps") and w.maybe())
    arithmetic.declare(w)
    counter = w.op("u32", "mov.u32", 0, bound=6)
    top, next_round, end = w.label(), w.label(), w.label()
    tests_first = w.maybe()
    w.place(top)
    if tests_first:
        w.emit("bra", end, guard=w.op("pred", "setp.ge.u32", counter, limit))
    with scope(w, divergent, loops=w.context.loops + 1), _with_targets(w, divergent, next_round, end):
        w.keep(counter)
        statements(w)
        arithmetic.assign(w)
    w.place(next_round)
    w.emit("add.u32", counter, counter, 1)
    w.emit("bra", top, guard=None if tests_first else w.op("pred", "setp.lt.u32", counter, limit))
    w.place(end)
    # Inside, the counter is the same for the threads in one round. They leave with different ones.
    w.keep(w.op("u32", "mov.u32", counter, kind=Kind.VARYING if divergent else Kind.UNIFORM, bound=7))


def _grid_stride_loop(w):
    type = w.choose("u32", "u32", "u64")
    start, stride, count = (arithmetic.convert(w, w[name], type) for name in ("id", "stride", "count"))
    index = w.op(type, move(type), start)
    top, next_round, end = w.label(), w.label(), w.label()
    compared = w.choose("u", "s") + type[1:]
    w.emit("bra", end, guard=w.op("pred", f"setp.ge.{compared}", index, count))
    w.place(top)
    slot = w.op("u32", f"cvt.u32.{type}" if type == "u64" else "mov.u32", index, bound=w.module.count)
    with scope(w, True, loops=w.context.loops + 1, slot=slot), _with_targets(w, True, next_round, end):
        w.keep(slot)
        memory.load(w)
        statements(w)
        memory.store(w)
    w.place(next_round)
    w.emit(f"add.{type}", index, index, stride)
    w.emit("bra", top, guard=w.op("pred", f"setp.lt.{compared}", index, count))
    w.place(end)


def _two_entry_loop(w):
    test, limit = condition(w, any_kind(w)), _trip_count(w, any_kind(w))
    counter = w.op("u32", "mov.u32", 0)
    entries = [w.label(), w.label()]
    w.emit("bra", entries[1], guard=test)
    for entry in entries:
        w.place(entry)
        _body(w, test.kind or limit.kind, loops=w.context.loops + 1)
    w.emit("add.u32", counter, counter, 1)
    w.emit("bra", entries[0], guard=w.op("pred", "setp.lt.u32", counter, limit))


def _split(w):
    """Both sides of a divergent branch meet at their own copies of one barrier or warp operation."""
    at_barrier = w.context.divergence == 0 and w.maybe(0.4)
    operation = None if at_barrier else cooperation.plan_warp_operation(w)
    otherwise, end = w.label(), w.label()
    _skip_unless(w, condition(w, w.choose(Kind.AFFINE, Kind.VARYING)), otherwise)
    for after in (otherwise, end):
        with scope(w, divergent=True):
            arithmetic.compute(w)
            if at_barrier:
                w.emit("barrier.sync", 0)
            else:
                w.keep(operation())
        w.emit("bra", end)
        w.place(after)
