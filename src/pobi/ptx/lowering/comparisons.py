"""Comparison and selection (PTX ISA 9.7.6 and 9.7.7)."""

import math
from collections.abc import Sequence

from pobi.ir.nodes import Attrs, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.lowering.bits import LOGIC
from pobi.ptx.lowering.emitter import Emitter, split_pair
from pobi.ptx.lowering.floats import take_ftz
from pobi.ptx.lowering.forms import BITS, FLOATS, HALVES, INTEGERS, Form, lowers
from pobi.ptx.syntax import Operand, Sink

_SCALARS = f"{BITS} {INTEGERS} {FLOATS}"

# Each relation's operation, and whether its operands are swapped.
_EQUALITIES = {"eq": (Op.EQ, False), "ne": (Op.NE, False)}
_SIGNED = {"lt": (Op.SLT, False), "le": (Op.SLE, False), "gt": (Op.SLT, True), "ge": (Op.SLE, True)}
_UNSIGNED = {"lt": (Op.ULT, False), "le": (Op.ULE, False), "gt": (Op.ULT, True), "ge": (Op.ULE, True)}
_ALWAYS_UNSIGNED = dict(zip(("lo", "ls", "hi", "hs"), _UNSIGNED.values(), strict=True))
SIGNED_RELATIONS = _EQUALITIES | _SIGNED
_INTEGER_RELATIONS = {
    "b": _EQUALITIES,
    "u": _EQUALITIES | _UNSIGNED | _ALWAYS_UNSIGNED,
    "s": SIGNED_RELATIONS | _ALWAYS_UNSIGNED,
}
_ORDERED = {
    "eq": (Op.FEQ, False),
    "lt": (Op.FLT, False),
    "le": (Op.FLE, False),
    "gt": (Op.FLT, True),
    "ge": (Op.FLE, True),
}
_OPPOSITES = {"neu": "eq", "geu": "lt", "gtu": "le", "leu": "gt", "ltu": "ge", "num": "nan", "equ": "ne"}
_FLOAT_RELATIONS = " ".join([*_ORDERED, *_OPPOSITES, "ne", "nan"])
_SMALLEST_NORMAL = {Type.F32: 2.0**-126, Type.F64: 2.0**-1022}


@lowers("setp", f"{_SCALARS} {HALVES}")
def set_predicate(code: Emitter, form: Form) -> None:
    combine = form.take_one("and or xor")
    destination, a, b, *c = form.operands(4 if combine else 3)
    p, q = split_pair(destination)
    outcomes = _compare(code, form, a, b)
    if len(outcomes) == 1 and not isinstance(q, Sink):
        outcomes.append(code.invert(outcomes[0]))
    for register, outcome in zip((p, q), _combine(code, combine, outcomes, c), strict=False):
        code.write(register, outcome)


@lowers("set", f"{_SCALARS} {HALVES}")
def set_number(code: Emitter, form: Form) -> None:
    combine = form.take_one("and or xor")
    d, a, b, *c = form.operands(4 if combine else 3)
    if form.type.lanes == 1:
        result_type = form.require_type("u16 s16 u32 s32 f16 bf16 f32")
        type = result_type.element
    else:
        result_type = form.require_type(f"u32 s32 {form.type.name}")
        type = result_type.element if result_type.is_float else Type.I16
    true = 1 if result_type.is_float else -1
    outcomes = _combine(code, combine, _compare(code, form, a, b), c)
    code.write_lanes(d, [code.op(Op.SELECT, outcome, true, 0, to=type) for outcome in outcomes])


def _combine(code: Emitter, combine: str, outcomes: list[Value], c: Sequence[Operand]) -> list[Value]:
    if not combine:
        return outcomes
    other = code.read(c[0], Type.PRED)
    return [code.op(LOGIC[combine], outcome, other) for outcome in outcomes]


def _compare(code: Emitter, form: Form, a: Operand, b: Operand) -> list[Value]:
    """The outcome for each lane."""
    lefts, rights = code.read_lanes(a, form.type), code.read_lanes(b, form.type)
    if not form.type.is_float:
        op, swapped = form.require(_INTEGER_RELATIONS[form.type.kind])
        return [code.op(op, *(rights + lefts if swapped else lefts + rights))]
    relation = form.require_one(_FLOAT_RELATIONS)
    attrs = Attrs(ftz=take_ftz(form))
    return [_compare_floats(code, relation, *pair, attrs) for pair in zip(lefts, rights, strict=True)]


def _compare_floats(code: Emitter, relation: str, a: Value, b: Value, attrs: Attrs) -> Value:
    if relation in _OPPOSITES:
        return code.invert(_compare_floats(code, _OPPOSITES[relation], a, b, attrs))
    if relation == "nan":
        return code.op(Op.UNORDERED, a, b)
    if relation == "ne":
        return code.op(Op.OR, code.op(Op.FLT, a, b, attrs=attrs), code.op(Op.FLT, b, a, attrs=attrs))
    op, swapped = _ORDERED[relation]
    return code.op(op, b, a, attrs=attrs) if swapped else code.op(op, a, b, attrs=attrs)


@lowers("selp", _SCALARS)
def select(code: Emitter, form: Form) -> None:
    d, a, b, c = form.operands(4)
    code.write(d, code.op(Op.SELECT, code.read(c, Type.PRED), *code.read_all([a, b], form.type.element)))


@lowers("slct", "s32 f32")
def select_by_sign(code: Emitter, form: Form) -> None:
    d, a, b, c = form.operands(4)
    choices = code.read_all([a, b], form.require_type(_SCALARS).element)
    chooser = code.read(c, form.type.element)
    if form.type.is_float:
        is_first = code.op(Op.FLE, 0.0, chooser, attrs=Attrs(ftz=take_ftz(form)))
    else:
        is_first = code.op(Op.SLE, 0, chooser)
    code.write(d, code.op(Op.SELECT, is_first, *choices))


@lowers("testp", FLOATS)
def classify(code: Emitter, form: Form) -> None:
    p, a = form.operands(2)
    magnitude = code.op(Op.FABS, code.read(a, form.type.element))
    is_finite = code.op(Op.FLT, magnitude, math.inf)
    is_tiny = code.op(Op.FLT, magnitude, _SMALLEST_NORMAL[magnitude.type])
    is_subnormal = code.op(Op.AND, is_tiny, code.op(Op.FLT, 0.0, magnitude))
    is_nan = code.op(Op.UNORDERED, magnitude, magnitude)
    classes = {
        "finite": is_finite,
        "infinite": code.op(Op.FEQ, magnitude, math.inf),
        "number": code.invert(is_nan),
        "notanumber": is_nan,
        "normal": code.op(Op.XOR, is_finite, is_subnormal),  # the manual counts zeros as normal
        "subnormal": is_subnormal,
    }
    code.write(p, form.require(classes))
