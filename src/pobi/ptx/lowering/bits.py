"""Logic, shifts and bit fields (PTX ISA 9.7.1 and 9.7.8).

These lean on the IR's shifts, where a count of the width or more shifts everything out.
"""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.lowering.emitter import Emitter, split_pair
from pobi.ptx.lowering.forms import BITS, INTEGERS, Form, lowers

LOGIC = {"and": Op.AND, "or": Op.OR, "xor": Op.XOR}

_WIDE_BITS = "b32 b64"
_WIDE_INTEGERS = "u32 u64 s32 s64"

# Each mode of prmt as the ordinary selectors that it stands for, by the low two bits of c.
_PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@lowers("and or xor", f"pred {BITS}")
def logic(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(3)
    code.write(d, code.op(LOGIC[form.name], *code.read_all(sources, form.type.element)))


@lowers("not", f"pred {BITS}")
def invert(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    code.write(d, code.invert(code.read(a, form.type.element)))


@lowers("cnot", BITS)
def logical_not(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    type = form.type.element
    code.write(d, code.op(Op.SELECT, code.op(Op.EQ, code.read(a, type), 0), 1, 0, to=type))


@lowers("lop3", "b32")
def logic_by_table(code: Emitter, form: Form) -> None:
    combine = form.take_one("and or")
    destination, a, b, c, table, *predicate = form.operands(6 if combine else 5)
    if not isinstance(table, int) or not 0 <= table <= 255:
        raise InvalidPtxError("its truth table is not valid; give a constant from 0 to 255")
    result = _evaluate_table(code, table, code.read_all([a, b, c], Type.I32))
    if combine:
        destination, p = split_pair(destination)
        code.write(p, code.op(LOGIC[combine], code.op(Op.NE, result, 0), code.read(predicate[0], Type.PRED)))
    code.write(destination, result)


def _evaluate_table(code: Emitter, table: int, inputs: list[Value]) -> Value:
    """Split on the first input, which picks the upper or the lower half of the table."""
    if not inputs:
        return Const(Type.I32, -table)
    first, *rest = inputs
    half = 1 << len(rest)
    if_set, if_clear = table >> half, table & ((1 << half) - 1)
    base = _evaluate_table(code, if_clear, rest)
    if if_set == if_clear:
        return base
    return code.op(Op.XOR, base, code.op(Op.AND, first, _evaluate_table(code, if_set ^ if_clear, rest)))


@lowers("shl", BITS)
@lowers("shr", f"{BITS} {INTEGERS}")
def shift(code: Emitter, form: Form) -> None:
    d, a, b = form.operands(3)
    type = form.type.element
    right_shift = Op.ASHR if form.type.signed else Op.LSHR
    count = _shift_count(code, code.read(b, Type.I32), type)
    code.write(d, code.op(Op.SHL if form.name == "shl" else right_shift, code.read(a, type), count))


def _shift_count(code: Emitter, count: Value, type: Type) -> Value:
    if isinstance(count, Const):
        return Const(type, min(count.bits, type.bits))
    if type.bits < count.type.bits:
        count = code.op(Op.UMIN, count, type.bits)
    return code.resize(count, type)


@lowers("shf", "b32")
def funnel_shift(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(4)
    low, high, count = code.read_all(sources, Type.I32)
    count = _clamp_or_wrap(code, form.require_one("clamp wrap"), count)
    rest = code.op(Op.SUB, 32, count)
    left, right = (count, rest) if form.require_one("l r") == "l" else (rest, count)
    code.write(d, code.op(Op.OR, code.op(Op.SHL, high, left), code.op(Op.LSHR, low, right)))


def _clamp_or_wrap(code: Emitter, mode: str, count: Value) -> Value:
    return code.op(Op.UMIN, count, 32) if mode == "clamp" else code.op(Op.AND, count, 31)


@lowers("popc clz", _WIDE_BITS)
def count_bits(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    count = code.op(Op.POPCOUNT if form.name == "popc" else Op.CLZ, code.read(a, form.type.element))
    code.write(d, code.resize(count, Type.I32))


@lowers("brev", _WIDE_BITS)
def reverse_bits(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    code.write(d, code.op(Op.BIT_REVERSE, code.read(a, form.type.element)))


@lowers("bfind", _WIDE_INTEGERS)
def find_top_bit(code: Emitter, form: Form) -> None:
    d, a = form.operands(2)
    value = code.read(a, form.type.element)
    top = value.type.bits - 1
    if form.type.signed:
        value = code.op(Op.XOR, value, code.op(Op.ASHR, value, top))
    zeros = code.resize(code.op(Op.CLZ, value), Type.I32)
    if form.take("shiftamt"):
        code.write(d, code.op(Op.SELECT, code.op(Op.EQ, value, 0), -1, zeros))
    else:
        code.write(d, code.op(Op.SUB, top, zeros))


@lowers("fns", "b32")
def find_nth_set_bit(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(4)
    mask, base, offset = code.read_all(sources, Type.I32)
    # A search downwards is a search upwards in the reversed mask.
    downwards = code.op(Op.SLT, offset, 0)
    mask = code.op(Op.SELECT, downwards, code.op(Op.BIT_REVERSE, mask), mask)
    base = code.op(Op.SELECT, downwards, code.op(Op.SUB, 31, base), base)
    # An offset of zero looks at the base bit alone.
    window = code.op(Op.SELECT, code.op(Op.EQ, offset, 0), 1, -1, to=Type.I32)
    candidates = code.op(Op.AND, mask, code.op(Op.SHL, window, base))
    wanted = code.op(Op.UMAX, code.op(Op.SMAX, offset, code.op(Op.SUB, 0, offset)), 1)
    # Bisect for the highest position that has fewer than the wanted number of candidates below it.
    position: Value = Const(Type.I32, 0)
    for step in (16, 8, 4, 2, 1):
        further = code.op(Op.ADD, position, step)
        below = code.op(Op.POPCOUNT, code.op(Op.AND, candidates, _low_mask(code, further)))
        position = code.op(Op.SELECT, code.op(Op.ULT, below, wanted), further, position)
    position = code.op(Op.SELECT, downwards, code.op(Op.SUB, 31, position), position)
    found = code.op(Op.ULE, wanted, code.op(Op.POPCOUNT, candidates))
    code.write(d, code.op(Op.SELECT, found, position, -1))


def _low_mask(code: Emitter, length: Value) -> Value:
    return code.invert(code.op(Op.SHL, -1, length))


def _sign_extend(code: Emitter, value: Value, length: Value) -> Value:
    """Extend the low `length` bits, which may be none or more than there are."""
    spare = code.op(Op.SUB, value.type.bits, code.op(Op.UMIN, length, value.type.bits))
    return code.op(Op.ASHR, code.op(Op.SHL, value, spare), spare)


def _field_bounds(code: Emitter, bounds: list[Value], type: Type) -> list[Value]:
    return [code.resize(code.op(Op.AND, bound, 0xFF), type) for bound in bounds]


@lowers("bfe", _WIDE_INTEGERS)
def extract_field(code: Emitter, form: Form) -> None:
    d, a, *bounds = form.operands(4)
    value = code.read(a, form.type.element)
    start, length = _field_bounds(code, code.read_all(bounds, Type.I32), value.type)
    if form.type.signed:
        code.write(d, _sign_extend(code, code.op(Op.ASHR, value, start), length))
    else:
        code.write(d, code.op(Op.AND, code.op(Op.LSHR, value, start), _low_mask(code, length)))


@lowers("bfi", _WIDE_BITS)
def insert_field(code: Emitter, form: Form) -> None:
    d, a, b, *bounds = form.operands(5)
    field, base = code.read_all([a, b], form.type.element)
    start, length = _field_bounds(code, code.read_all(bounds, Type.I32), base.type)
    mask = code.op(Op.SHL, _low_mask(code, length), start)
    inserted = code.op(Op.AND, code.op(Op.SHL, field, start), mask)
    code.write(d, code.op(Op.OR, code.op(Op.AND, base, code.invert(mask)), inserted))


@lowers("bmsk", "b32")
def make_mask(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(3)
    mode = form.require_one("clamp wrap")
    start, length = (_clamp_or_wrap(code, mode, bound) for bound in code.read_all(sources, Type.I32))
    code.write(d, code.op(Op.SHL, _low_mask(code, length), start))


@lowers("szext", "u32 s32")
def extend_field(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(3)
    value, length = code.read_all(sources, Type.I32)
    length = _clamp_or_wrap(code, form.require_one("clamp wrap"), length)
    if form.type.signed:
        code.write(d, _sign_extend(code, value, length))
    else:
        code.write(d, code.op(Op.AND, value, _low_mask(code, length)))


@lowers("prmt", "b32")
def permute_bytes(code: Emitter, form: Form) -> None:
    d, *sources = form.operands(4)
    low, high, selectors = code.read_all(sources, Type.I32)
    if mode := form.take_one(" ".join(_PERMUTE_MODES)):
        choice = code.op(Op.AND, selectors, 3)
        selectors = Const(Type.I32, _PERMUTE_MODES[mode][0])
        for number, row in enumerate(_PERMUTE_MODES[mode][1:], 1):
            selectors = code.op(Op.SELECT, code.op(Op.EQ, choice, number), row, selectors)
    result: Value = Const(Type.I32, 0)
    for position in range(4):
        byte = _select_byte(code, low, high, code.op(Op.LSHR, selectors, 4 * position))
        result = code.op(Op.OR, result, code.op(Op.SHL, byte, 8 * position))
    code.write(d, result)


def _select_byte(code: Emitter, low: Value, high: Value, selector: Value) -> Value:
    """Bits 0 to 2 of the selector pick a byte, and bit 3 asks for its sign instead."""

    def has(bit: int) -> Value:
        return code.op(Op.NE, code.op(Op.AND, selector, bit), 0)

    word = code.op(Op.SELECT, has(4), high, low)
    shifted = code.op(Op.LSHR, word, code.op(Op.SHL, code.op(Op.AND, selector, 3), 3))
    sign = code.op(Op.ASHR, code.op(Op.SHL, shifted, 24), 31)
    return code.op(Op.AND, code.op(Op.SELECT, has(8), sign, shifted), 0xFF)
