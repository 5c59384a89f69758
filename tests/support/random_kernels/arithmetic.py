"""Operands, conditions and arithmetic, and the checksum that makes every value show in the output."""

import struct

from tests.support.random_kernels.writer import Kind, Value

_FEATURE_OF_TYPE = {"u16": "widths", "u64": "widths", "f16": "halves", "f32": "floats", "f64": "doubles"}


def width(type):
    return int(type[1:])


def is_float(type):
    return type[0] == "f"


def any_type(w):
    return w.choose("u32", "u32", *(type for type, feature in _FEATURE_OF_TYPE.items() if w.has(feature)))


def any_kind(w):
    return w.choose(*Kind, Kind.VARYING)


def move(type):
    return "mov.b16" if type == "f16" else f"mov.{type}"


def select(w, if_true, if_false, condition):
    type = if_true.type
    return w.op(type, f"selp.{'b16' if type == 'f16' else type}", if_true, if_false, condition)


def immediate(w, type):
    if type == "f16":
        return w.op(type, "mov.b16", w.choose("0x3c00", "0xb800", "0x0001", "0x7bff", "0x4248"))
    if is_float(type):
        number = w.choose(0.0, -0.0, 1.0, -2.5, 0.1, 3.0, 1e-38, 1e20, w.between(-999, 999) / 37)
        letter = "f" if type == "f32" else "d"
        return Value(f"0{letter}{struct.pack('>' + letter, number).hex()}", type)
    sign = 1 << (width(type) - 1)
    extreme = w.choose(sign - w.between(1, 40), sign, 2 * sign - w.between(1, 40), w.between(0, 2 * sign - 1))
    return Value(str(w.choose(w.between(0, 8), w.between(0, 70), 1 << w.between(0, 7), extreme)), type)


def operand(w, type, kind=Kind.VARYING):
    """A register that varies no more than `kind`, and usually just that much."""
    allowed = [value for value in w.values if value.kind <= kind and value.type != "pred"]
    if w.maybe(0.75):
        allowed = [value for value in allowed if value.kind == kind] or allowed
    if w.maybe(0.85):
        allowed = [value for value in allowed if value.type == type] or allowed
    fresh = [value for value in allowed if not value.used]
    return convert(w, w.choose(*w.choose(allowed, allowed[-4:], fresh or allowed)), type)


def operand_or_immediate(w, type, kind):
    return immediate(w, type) if w.maybe(0.35) else operand(w, type, w.choose(kind, min(kind, any_kind(w))))


def _signed_or_not(w, type):
    return w.choose("u", "s") + type[1:]


def _rounding(w):
    return w.choose("rn", "rz", "rm", "rp") if w.has("rounding") else "rn"


def convert(w, value, type):
    source = value.type
    if source == type:
        return value
    if not is_float(source) and not is_float(type):
        return w.op(type, f"cvt.{type}.{_signed_or_not(w, source)}", value)
    if not is_float(source):
        return w.op(type, f"cvt.{_rounding(w)}.{type}.{_signed_or_not(w, source)}", value)
    if not is_float(type):
        return w.op(
            type,
            f"cvt.{w.choose('rzi', 'rzi', 'rni', 'rmi', 'rpi')}.{_signed_or_not(w, type)}.{source}",
            value,
        )
    rounding = f".{_rounding(w)}" if width(type) < width(source) else ""
    return w.op(type, f"cvt{rounding}.{type}.{source}", value)


def without_nan(w, value):
    if not is_float(value.type):
        return value
    return select(w, immediate(w, value.type), value, w.op("pred", f"setp.nan.{value.type}", value, value))


def bits_of(w, value):
    """An integer that tells the value apart from any other."""
    if value.type == "pred":
        return w.op("u32", "selp.u32", 1, 0, value)
    if not is_float(value.type):
        return value
    return w.op(f"u{width(value.type)}", f"mov.b{width(value.type)}", without_nan(w, value))


def observe(w, value):
    bits = bits_of(w, value)
    if bits.type == "u64":
        observe(w, w.op("u32", "cvt.u32.u64", w.op("u64", "shr.u64", bits, 32)))
    w.emit("mad.lo.u32", w["checksum"], w["checksum"], 31, convert(w, bits, "u32"))


def condition(w, kind):
    """A predicate that is seldom the same for all inputs."""
    earlier = [value for value in w.values if value.type == "pred" and value.kind == kind]
    if earlier and w.maybe(0.25):
        return w.op("pred", f"{w.choose('and', 'or', 'xor')}.pred", w.choose(*earlier), _comparison(w, kind))
    return w.keep(_comparison(w, kind))


def _comparison(w, kind):
    bounded = [value for value in w.values if value.kind == kind and (value.bound or 0) > 1]
    test = w.choose("lt", "le", "gt", "ge", "lt", "ge", "eq", "ne")
    if bounded and w.maybe(0.6):
        value = w.choose(*bounded)
        limit = w.choose(w.between(1, value.bound - 1), value.bound // 2, value.bound // 64 * 32, w["small"])
        return w.op("pred", f"setp.{test}.{_signed_or_not(w, 'u32')}", value, limit)
    type = any_type(w)
    if w.maybe():
        low_bits = w.op("u32", "and.b32", operand(w, "u32", kind), w.choose(1, 2, 3, 5, 16, 32))
        return w.op("pred", f"setp.{w.choose('eq', 'ne')}.u32", low_bits, 0)
    mnemonic = (
        f"setp.{test}{w.choose('', 'u')}.{type}"
        if is_float(type)
        else f"setp.{test}.{_signed_or_not(w, type)}"
    )
    return w.op("pred", mnemonic, operand(w, type, kind), operand_or_immediate(w, type, kind))


def expression(w, type, kind):
    if w.maybe(0.1):
        return select(w, operand(w, type, kind), operand_or_immediate(w, type, kind), condition(w, kind))
    if w.maybe(0.1):
        return convert(w, operand(w, any_type(w), kind), type)
    if is_float(type):
        return _float_expression(w, type, kind)
    if kind is Kind.AFFINE and w.maybe(0.7):
        return _affine_expression(w, type)
    return w.choose(_binary, _binary, _binary, _shift, _unary, _width_specific)(w, type, kind)


def _affine_expression(w, type):
    base, factor = operand(w, type, Kind.AFFINE), operand_or_immediate(w, type, Kind.UNIFORM)
    match w.between(0, 4):
        case 0:
            return w.op(type, f"mad.lo.{type}", base, factor, operand(w, type, Kind.AFFINE))
        case 1:
            return w.op(type, f"sub.{type}", factor, base)
        case 2:
            return w.op(type, f"shl.b{width(type)}", base, w.between(0, width(type)))
    return w.op(type, f"{w.choose('add', 'add', 'sub', 'mul.lo')}.{type}", base, factor)


def _binary(w, type, kind):
    name = w.choose(
        "add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max", "and", "or", "xor", "mad.lo"
    )
    suffix = f"b{width(type)}" if name in ("and", "or", "xor") else _signed_or_not(w, type)
    others = [operand_or_immediate(w, type, kind) for _ in range(2 if name == "mad.lo" else 1)]
    if name in ("div", "rem") and w.has("no_zero_divisors"):
        others = [w.op(type, f"or.b{width(type)}", *others, 1)]
    return w.op(type, f"{name}.{suffix}", operand(w, type, kind), *others)


def _shift(w, type, kind):
    count = w.between(0, width(type) + 1)
    if w.maybe():
        count = w.op("u32", "and.b32", operand(w, "u32", kind), w.choose(7, 31, 127))
    return w.op(type, w.choose("shl.b", "shr.u", "shr.s") + type[1:], operand(w, type, kind), count)


def _unary(w, type, kind):
    return w.op(type, w.choose("not.b", "neg.s", "abs.s") + type[1:], operand(w, type, kind))


def _width_specific(w, type, kind):
    if type == "u64" or (type == "u32" and w.has("widths") and w.maybe(0.3)):
        half = f"u{width(type) // 2}"
        mnemonic = f"mul.wide.{_signed_or_not(w, half)}"
        return w.op(type, mnemonic, operand(w, half, kind), operand_or_immediate(w, half, kind))
    value = operand(w, type, kind)
    if type == "u16":
        return w.op(type, w.choose("cvt.s16.s8", "cvt.u16.u8"), value)
    match w.between(0, 4):
        case 0:
            return w.op(type, f"bfe.{_signed_or_not(w, type)}", value, w.between(0, 20), w.between(1, 12))
        case 1:
            return w.op(type, "prmt.b32", value, operand(w, type, kind), w.between(0, 0xFFFF))
        case 2:
            return w.op(type, f"shf.{w.choose('l', 'r')}.wrap.b32", value, value, operand(w, type, kind))
    return w.op(type, w.choose("popc.b32", "clz.b32", "brev.b32", "cvt.s32.s8", "cvt.s32.s16"), value)


def _float_expression(w, type, kind):
    name = w.choose("add", "sub", "mul", "fma", "fma", "min", "max", "neg", "abs")
    if type != "f16" and w.maybe(0.25):
        name = w.choose("div", "sqrt", "rcp", "cvt")
    value = operand(w, type, kind)
    if name == "cvt":
        return w.op(type, f"cvt.{w.choose('rni', 'rzi', 'rmi', 'rpi', 'sat')}.{type}.{type}", value)
    words = [name]
    if name not in ("min", "max", "neg", "abs"):
        words.append("rn" if type == "f16" else _rounding(w))
    if type != "f64" and w.has("rounding") and w.maybe(0.3):
        words.append(w.choose("ftz", "sat") if name in ("add", "sub", "mul", "fma") else "ftz")
    count = {"neg": 0, "abs": 0, "sqrt": 0, "rcp": 0, "fma": 2}.get(name, 1)
    others = [operand_or_immediate(w, type, kind) for _ in range(count)]
    return w.op(type, ".".join([*words, type]), value, *others)


def compute(w):
    type, kind = any_type(w), any_kind(w)
    for _ in range(w.between(1, 3)):
        w.keep(expression(w, type, kind))


def declare(w):
    """A register that later statements assign to."""
    type, kind = any_type(w), any_kind(w)
    variable = w.keep(w.op(type, move(type), operand_or_immediate(w, type, kind), kind=kind))
    variable.home = w.context.divergence
    return variable


def assign(w):
    variables = [value for value in w.values if value.home is not None]
    allowed = [
        value for value in variables if value.kind > Kind.UNIFORM or value.home == w.context.divergence
    ]
    variable = w.choose(*allowed) if allowed else declare(w)
    type = variable.type
    # A uniform value that only some threads assign is the hardest kind for an analysis.
    kind = min(variable.kind, any_kind(w))
    guard = condition(w, variable.kind) if w.maybe(0.15) else None
    if w.maybe():
        step = operand_or_immediate(w, type, kind)
        w.emit(f"add.rn.{type}" if is_float(type) else f"add.{type}", variable, variable, step, guard=guard)
    else:
        source = w.choose(expression, operand_or_immediate)(w, type, kind)
        w.emit(move(type), variable, source, guard=guard)
    variable.used = False
