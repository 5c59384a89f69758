"""Loads, stores and atomics that cannot race.

The input is only read. Each store has a region of the output to itself, in which threads have different
slots. Private memory belongs to one thread. A region of counters sees one commutative operation.
"""

from typing import NamedTuple

from tests.support.random_kernels.arithmetic import (
    any_kind,
    any_type,
    condition,
    convert,
    operand,
    select,
    width,
    without_nan,
)
from tests.support.random_kernels.writer import FAR_SIZE, INPUT_SIZE, Kind

_PRIVATE_SIZE = 32
_COUNTERS = 16
_COMMUTATIVE = [
    "add.u32",
    "add.u32",
    "min.s32",
    "max.u32",
    "or.b32",
    "xor.b32",
    "add.u64",
    "max.s64",
    "add.f32",
    "inc.u32",
]


class Shape(NamedTuple):
    """What one thread moves in one access."""

    stored: str  # the type in memory
    type: str  # that of the registers
    count: int = 1

    @property
    def size(self):
        return self.count * width(self.stored) // 8

    @property
    def suffix(self):
        return f".v{self.count}.{self.stored}" if self.count > 1 else f".{self.stored}"


def any_shape(w):
    type = any_type(w)
    stored = "b16" if type == "f16" else type
    if type[0] == "u" and w.has("widths") and w.maybe():
        stored = w.choose("u", "s") + str(w.choose(*(bits for bits in (8, 16, 32) if bits <= width(type))))
    count = w.choose(1, 2, 4 if width(type) < 64 else 2) if w.has("vectors") else 1
    return Shape(stored, type, count)


def _group(values):
    return values[0] if len(values) == 1 else "{" + ", ".join(map(str, values)) + "}"


def read(w, space, shape, address, kind=Kind.VARYING, guard=None):
    values = [w.register(shape.type, kind) for _ in range(shape.count)]
    if guard:
        for value in values:
            w.emit(f"mov.b{width(shape.type)}", value.text, operand(w, shape.type))
    w.emit(f"ld{space}{shape.suffix}", str(_group(values)), address, guard=guard)
    w.values += values


def write(w, space, shape, address, guard=None):
    values = [without_nan(w, operand(w, shape.type, any_kind(w))) for _ in range(shape.count)]
    for value in values:
        value.used = True
    w.emit(f"st{space}{shape.suffix}", address, _group(values), guard=guard)


def element(w, base, index, size):
    """The address of an element, in one of the ways that compilers write it."""
    if base.type == "u32":
        return w.op("u32", "mad.lo.u32", index, size, base)
    sign = w.choose("u", "s")
    match w.between(0, 2):
        case 0:
            offset = w.op("u64", f"mul.wide.{sign}32", index, size)
        case 1:
            offset = w.op("u64", "mul.lo.u64", w.op("u64", f"cvt.{sign}64.{sign}32", index), size)
        case _:
            offset = w.op("u64", f"cvt.{sign}64.{sign}32", w.op("u32", "mul.lo.u32", index, size))
    return w.op("u64", "add.u64", base, offset)


def any_index(w, limit):
    """An index below `limit`, in one of the patterns that a vectoriser tells apart."""
    bounded = [value for value in w.values if value.bound]
    uniform = w.choose(*(value for value in bounded if value.kind is Kind.UNIFORM))
    base = w.choose(w.context.slot, w["thread"], w.choose(*bounded))
    step = w.choose(2, 3, 4, 8, 17, 32)
    match w.between(0, 10):
        case 0:
            index = uniform
        case 1:
            index = w.op("u32", "mul.lo.u32", base, step, bound=base.bound * step)
        case 2:
            index = w.op("u32", "sub.u32", base.bound - 1, base, bound=base.bound)
        case 3:
            shifted = w.op("u32", "max.s32", w.op("u32", "sub.s32", base, w.between(1, 5)), 0)
            index = w.op("u32", "min.s32", shifted, base.bound * 3 // 4, bound=base.bound)
        case 4:
            index = w.op(
                "u32", w.choose("div.u32", "div.s32", "rem.u32", "and.b32"), base, step, bound=base.bound
            )
        case 5:
            index = w.op("u32", "shr.u32", base, w.between(1, 6), bound=base.bound)
        case 6:
            index = operand(w, "u32")
        case 7:
            row = w.choose(*bounded)
            index = w.op("u32", "mad.lo.u32", row, step, base, bound=row.bound * step + base.bound)
        case 8:
            index = w.op("u32", "add.u32", base, uniform, bound=base.bound + uniform.bound)
        case _:
            index = base
    if index.bound and index.bound <= limit:
        return index
    if limit.bit_count() == 1:
        return w.op("u32", "and.b32", index, limit - 1, bound=limit)
    return w.op("u32", "rem.u32", index, limit, bound=limit)


def own_index(w, slot):
    """An index that differs wherever `slot` does."""
    step = w.choose(2, 3, 4)
    match w.between(0, 7):
        case 0:
            return w.op("u32", "sub.u32", slot.bound - 1, slot, bound=slot.bound)
        case 1:
            return w.op("u32", "mul.lo.u32", slot, step, bound=slot.bound * step)
        case 2:
            return w.op("u32", "xor.b32", slot, w.between(1, 31), bound=slot.bound + 32)
        case 3:
            return w.op("u32", "mad.lo.u32", slot, step, any_index(w, step), bound=slot.bound * step)
        case 4:
            row = any_index(w, step)
            return w.op("u32", "mad.lo.u32", row, slot.bound, slot, bound=slot.bound * step)
    return slot


def _global_space(w, *others):
    """A global address is also a generic one."""
    return "" if w.has("generic") and w.maybe(0.3) else w.choose(".global", ".global", *others)


def _guard(w):
    return condition(w, any_kind(w)) if w.maybe(0.15) else None


def load(w):
    shape, guard = any_shape(w), _guard(w)
    index = any_index(w, INPUT_SIZE // shape.size // 2)
    address = f"[{element(w, w['input'], index, shape.size)}+{shape.size * w.choose(0, 0, 1, 5, 64)}]"
    read(
        w,
        _global_space(w, ".global.nc"),
        shape,
        address,
        Kind.VARYING if index.kind or guard else index.kind,
        guard,
    )


def store(w):
    shape, guard = any_shape(w), _guard(w)
    if w.maybe(0.15):
        # One thread stores for its block, to a uniform address.
        index = w["block"]
        guard = w.op("pred", "setp.eq.u32", w["thread"], w.between(0, w.module.block_size - 1))
    else:
        index = own_index(w, w.context.slot)
    offset = w.module.region(index.bound * shape.size, f"the st{shape.suffix}")
    address = f"[{element(w, w['output'], index, shape.size)}+{offset}]"
    write(w, _global_space(w), shape, address, guard)
    if not guard and w.maybe(0.2):
        read(w, _global_space(w), shape, address)


def wrapping_load(w):
    """A load whose 32-bit index passes from its largest value to its smallest between two lanes."""
    shape, signed = any_shape(w), w.maybe()
    start = w.choose(w["small"], w.between(1, w.module.block_size))
    if w.maybe():
        start = w.op("u32", "add.u32", start, 1 << 31 if signed else 0)
        index = w.op("u32", "sub.u32", w["thread"], start)
        _guarded_wrapping_load(w, shape, index, signed)
        return
    index = w.op("u32", "sub.u32", *w.choose((w["thread"], start), (start, w["thread"])))
    offset = w.op("u32", "mad.lo.u32", index, shape.size, 1 << 31 if signed else 0)
    wide = w.keep(w.op("u64", "cvt.s64.s32" if signed else "cvt.u64.u32", offset))
    origin = w.op("u64", "add.u64", w["far"], FAR_SIZE // 2 if signed else 0)
    read(w, ".global", shape, f"[{w.op('u64', 'add.u64', origin, wide)}]")


def _guarded_wrapping_load(w, shape, index, signed):
    """Only the lanes on one side of the wrap load, since the others' addresses are far outside the input."""
    low_side = w.maybe()
    sign = "s" if signed else "u"
    guard = w.op("pred", f"setp.{'lt' if low_side == signed else 'ge'}.s32", index, 0)
    at_wrap = (-(1 << 31) if signed else 0) + (0 if low_side else 1 << 32)
    origin = w.op("u64", "add.s64", w["input"], INPUT_SIZE // 2 - at_wrap * shape.size)
    address = w.op("u64", "add.u64", origin, w.op("u64", f"mul.wide.{sign}32", index, shape.size))
    read(w, ".global", shape, f"[{address}]", guard=guard)


def shared_base(w, size):
    type = w.choose("u32", "u64")
    return w.op(type, f"mov.{type}", w.module.shared(size))


def _private_base(w, space):
    """The address of the thread's own bytes in a space, which the prologue fills."""
    if space not in w.named:
        with w.at_start():
            w.named[space] = _new_private_base(w, space)
            for offset in range(0, _PRIVATE_SIZE, 16):
                words = _group([w["thread"], w["any"], w["id"], w["small"]])
                w.emit(f"st.{space}.v4.u32", f"[{w[space]}+{offset}]", words)
    return w[space]


def _new_private_base(w, space):
    if space == "local":
        name = w.module.name("depot")
        w.lines.append(f"  .local .align 16 .b8 {name}[{_PRIVATE_SIZE}];")
        return w.op("u64", "mov.u64", name)
    if space == "shared":
        return element(w, shared_base(w, _PRIVATE_SIZE * w.module.block_size), w["thread"], _PRIVATE_SIZE)
    offset = w.module.region(_PRIVATE_SIZE * w.module.thread_count, "private memory")
    return element(w, w.op("u64", "add.u64", w["output"], offset), w["id"], _PRIVATE_SIZE)


def _private_pointer(w):
    """A space's suffix, and an address in it."""
    spaces = ["local", "local", "global", *["shared"] * w.is_kernel]
    if not (w.has("generic") and w.maybe()):
        space = w.choose(*spaces)
        return f".{space}", _private_base(w, space)
    pointers = []
    for space in [w.choose(*spaces) for _ in range(w.between(1, 2))]:
        base = _private_base(w, space)
        base = base if base.type == "u64" else w.op("u64", "cvt.u64.u32", base)
        pointers.append(w.op("u64", f"cvta.{space}.u64", base))
    return "", select(w, *pointers, condition(w, any_kind(w))) if len(pointers) == 2 else pointers[0]


def private(w):
    space, base = _private_pointer(w)

    def address(size):
        if w.maybe(0.3):
            return f"[{base}+{size * w.between(0, _PRIVATE_SIZE // size - 1)}]"
        return f"[{element(w, base, any_index(w, _PRIVATE_SIZE // size), size)}]"

    if w.has("atomics") and space in (".global", ".shared") and w.maybe():
        name = w.choose("exch.b32", "cas.b32", "dec.u32", "and.b32", "add.u32")
        operands = [operand(w, "u32") for _ in range(2 if name == "cas.b32" else 1)]
        w.keep(w.op("u32", f"atom{space}.{name}", address(4), *operands, kind=Kind.VARYING))
    for access in w.choose([write], [read], [write, read], [write, read]):
        shape = any_shape(w)
        access(w, space, shape, address(shape.size), guard=_guard(w))


def count_into(w, space, base, counters):
    """Update one of some 8-byte counters in a way whose order does not matter."""
    name = w.choose(*_COMMUTATIVE)
    type = "u64" if name.endswith("64") else "u32"
    amount = w.between(1, 50) if name == "inc.u32" else operand(w, type, any_kind(w))
    if name == "add.f32":
        # Sums of small whole numbers are exact.
        type, amount = "f32", convert(w, w.op("u32", "and.b32", amount, 7), "f32")
    address = f"[{element(w, base, any_index(w, counters), 8)}]"
    if w.maybe():
        w.emit(f"red{space}.{name}", address, amount, guard=_guard(w))
    else:
        w.emit(f"atom{space}.{name}", w.register(type), address, amount, guard=_guard(w))


def atomic(w):
    base = w.op("u64", "add.u64", w["output"], w.module.region(8 * _COUNTERS, "the counters"))
    count_into(w, _global_space(w), base, _COUNTERS)


def lock(w):
    """A few lanes of one warp take turns to add to a word."""
    offset = w.module.region(8, "the lock")
    mutex, total = f"[{w['output']}+{offset}]", f"[{w['output']}+{offset + 4}]"
    amount, retry, done = operand(w, "u32"), w.label(), w.label()
    w.emit("bra", done, guard=w.op("pred", "setp.ge.u32", w["thread"], 3))
    w.place(retry)
    w.emit(
        "bra", retry, guard=w.op("pred", "setp.ne.u32", w.op("u32", "atom.global.cas.b32", mutex, 0, 1), 0)
    )
    w.emit("membar.gl")
    w.emit(
        "st.volatile.global.u32",
        total,
        w.op("u32", "add.u32", w.op("u32", "ld.volatile.global.u32", total), amount),
    )
    w.emit("membar.gl")
    w.op("u32", "atom.global.exch.b32", mutex, 0)
    w.place(done)
