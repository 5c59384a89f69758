"""Float arithmetic and comparisons against exact rational arithmetic."""

import math
import operator
from fractions import Fraction

import pytest

from tests.ptx.exact_floats import FORMATS
from tests.ptx.harness import integer_edges, signed

F32 = FORMATS["f32"]
EXACT = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
    "rcp": lambda a: 1 / a,
}
OPERANDS = ["%a", "%a, %b", "%a, %b, %c"]


def rounded(format, name, rounding, *row):
    exact = EXACT[name](*(Fraction(format.value(bits)) for bits in row))
    return format.encode(exact or (-0.0 if rounding == "rm" else 0.0), rounding)


def check(device, opcode, format, arity, expected, values=None):
    values = values or format.edges()
    columns = [values, values, values[::4]][:arity]
    code = f"{opcode} %d, {OPERANDS[arity - 1]}"
    device.check(code, format.bits, [format.bits] * arity, columns, expected, format.canonical)


def arity_of(name):
    return {"fma": 3, "rcp": 1}.get(name, 2)


@pytest.mark.parametrize("type", ["f32", "f64"])
@pytest.mark.parametrize("rounding", ["rn", "rz", "rm", "rp"])
@pytest.mark.parametrize("name", EXACT)
def test_each_rounding(device, name, rounding, type):
    format = FORMATS[type]

    def expected(*row):
        return rounded(format, name, rounding, *row)

    check(device, f"{name}.{rounding}.{type}", format, arity_of(name), expected, format.finite_edges())


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize("name", ["add", "sub", "mul", "fma"])
def test_halves_alone_and_packed(device, name, type):
    format, arity = FORMATS[type], arity_of(name)
    edges = format.finite_edges()
    check(device, f"{name}.rn.{type}", format, arity, lambda *row: rounded(format, name, "rn", *row), edges)

    def packed(*row):
        low = rounded(format, name, "rn", *(bits & 0xFFFF for bits in row))
        return low | rounded(format, name, "rn", *(bits >> 16 for bits in row)) << 16

    pairs = [low | high << 16 for low, high in zip(edges[::2], edges[::-2], strict=True)]
    device.check(f"{name}.rn.{type}x2 %d, {OPERANDS[arity - 1]}", 32, [32] * arity, [pairs] * arity, packed)


def test_packed_singles_and_mixed_precision(device):
    half = FORMATS["f16"]
    pair = F32.encode(1.5) | F32.encode(-4) << 32
    assert device.map("mul.rn.f32x2 %d, %a, %a", 64, [64], [[pair]]) == [
        F32.encode(2.25) | F32.encode(16) << 32
    ]
    row = [half.encode(1025), half.encode(1025), F32.encode(0.5)]
    assert device.map("fma.rn.f32.f16 %d, %a, %b, %c", 32, [16, 16, 32], [row]) == [F32.encode(1025**2 + 0.5)]


@pytest.mark.parametrize("type", ["f16", "f32"])
def test_flushing_and_saturation(device, type):
    format = FORMATS[type]

    def add(a, b):
        return format.encode(format.value(a) + format.value(b))

    def saturated(a, b):
        total = format.value(add(a, b))
        return format.encode(min(total, 1) if total > 0 else 0)

    check(
        device, f"add.ftz.{type}", format, 2, lambda a, b: format.flush(add(format.flush(a), format.flush(b)))
    )
    check(device, f"add.sat.{type}", format, 2, saturated)
    check(device, f"neg.ftz.{type}", format, 1, lambda a: format.flush(a) ^ format.sign)


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_relu_keeps_nan(device, type):
    format = FORMATS[type]
    code = f"mov.b16 %h1, {format.encode(1)}; mov.b16 %h2, 0; fma.rn.relu.{type} %d, %a, %h1, %h2"
    device.check(
        code, 16, [16], [format.edges()], lambda a: 0 if format.value(a) <= 0 else a, format.canonical
    )


@pytest.mark.parametrize("type", FORMATS)
@pytest.mark.parametrize("name", ["min", "max"])
def test_minimum_and_maximum(device, name, type):
    format = FORMATS[type]

    def plain(*row):
        numbers = [bits for bits in row if not math.isnan(format.value(bits))] or row
        return {"min": min, "max": max}[name](
            numbers, key=lambda bits: (format.value(bits), bits < format.sign)
        )

    def keeping_nan(*row):
        return format.encode(math.nan) if any(math.isnan(format.value(bits)) for bits in row) else plain(*row)

    def xor_sign(a, b):
        return plain(a & ~format.sign, b & ~format.sign) | (a ^ b) & format.sign

    check(device, f"{name}.{type}", format, 2, plain)
    if type != "f64":
        check(device, f"{name}.NaN.{type}", format, 2, keeping_nan)
        check(device, f"{name}.xorsign.abs.{type}", format, 2, xor_sign)
    if type == "f32":
        check(device, f"{name}.NaN.{type}", format, 3, keeping_nan)


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_signs_roots_and_classes(device, type):
    format = FORMATS[type]
    check(device, f"abs.{type}", format, 1, lambda a: a & ~format.sign)
    check(device, f"copysign.{type}", format, 2, lambda a, b: a & format.sign | b & ~format.sign)
    positive = format.finite_edges()[:9]
    check(device, f"sqrt.rn.{type}", format, 1, lambda a: format.encode(math.sqrt(format.value(a))), positive)
    classes = {
        "finite": lambda a: math.isfinite(format.value(a)),
        "infinite": lambda a: math.isinf(format.value(a)),
        "number": lambda a: not math.isnan(format.value(a)),
        "notanumber": lambda a: math.isnan(format.value(a)),
        "normal": lambda a: math.isfinite(format.value(a)) and format.flush(a) == a,
        "subnormal": lambda a: format.flush(a) != a,
    }
    for name, expected in classes.items():
        code = f"testp.{name}.{type} %p1, %a; selp.u32 %d, 1, 0, %p1"
        device.check(code, 32, [format.bits], [format.edges()], expected)


@pytest.mark.parametrize(
    ("opcode", "function", "tolerance"),
    [
        ("ex2.approx.ftz.f32", lambda x: 2**x, 2**-21),
        ("lg2.approx.f32", math.log2, 2**-21),
        ("sin.approx.f32", math.sin, 2**-19),
        ("cos.approx.ftz.f32", math.cos, 2**-19),
        ("tanh.approx.f32", math.tanh, 2**-11),
        ("rsqrt.approx.f32", lambda x: x**-0.5, 2**-22),
        ("sqrt.approx.ftz.f32", math.sqrt, 2**-23),
        ("rcp.approx.ftz.f32", lambda x: 1 / x, 2**-23),
        ("rsqrt.approx.f64", lambda x: x**-0.5, 2**-50),
        ("rsqrt.approx.ftz.f64", lambda x: x**-0.5, 2**-18),
        ("rcp.approx.ftz.f64", lambda x: 1 / x, 2**-18),
        ("ex2.approx.f16", lambda x: 2**x, 2**-9.9),
        ("ex2.approx.ftz.bf16", lambda x: 2**x, 2**-7),
        ("tanh.approx.bf16", math.tanh, 2**-8),
    ],
)
def test_approximations_meet_their_bounds(device, opcode, function, tolerance):
    format = FORMATS[opcode.split(".")[-1]]
    inputs = [format.encode(number) for number in (0.3, 0.7, 2.1, 2.5)]
    results = device.map(f"{opcode} %d, %a", format.bits, [format.bits], [[bits] for bits in inputs])
    expected = [function(format.value(bits)) for bits in inputs]
    assert [format.value(bits) for bits in results] == pytest.approx(expected, rel=tolerance)
    if opcode.endswith("ftz.f64"):
        assert not any(bits & 0xFFFFFFFF for bits in results)


def test_approximate_division_by_a_huge_number(device):
    rows = [
        [F32.encode(a), F32.encode(b)] for a, b in [(6, 3), (2.0**127, -(2.0**127)), (math.inf, 2.0**127)]
    ]
    results = device.map("div.approx.f32 %d, %a, %b", 32, [32, 32], rows)
    assert list(map(F32.canonical, results)) == [F32.encode(2), F32.encode(-0.0), F32.encode(math.nan)]
    assert device.map("div.full.f32 %d, %a, %b", 32, [32, 32], rows[1:2]) == [F32.encode(-1)]


RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def all_outcomes(relations, suffix):
    """Code that sets bit n of %d if relation n holds."""
    tests = [
        f"setp.{relation}.{suffix} %p1, %a, %b; @%p1 or.b32 %d, %d, {1 << position}"
        for position, relation in enumerate(relations)
    ]
    return "mov.b32 %d, 0;" + ";".join(tests)


def as_mask(outcomes):
    return sum(outcome << position for position, outcome in enumerate(outcomes))


@pytest.mark.parametrize("suffix", [*FORMATS, "ftz.f32", "ftz.f16"])
def test_float_comparisons(device, suffix):
    format = FORMATS[suffix.removeprefix("ftz.")]

    def expected(*row):
        a, b = (format.value(format.flush(bits) if "ftz" in suffix else bits) for bits in row)
        nan = math.isnan(a) or math.isnan(b)
        holds = [not nan and getattr(operator, relation)(a, b) for relation in RELATIONS]
        return as_mask([*holds, *(nan or outcome for outcome in holds), not nan, nan])

    relations = [*RELATIONS, *(relation + "u" for relation in RELATIONS), "num", "nan"]
    device.check(all_outcomes(relations, suffix), 32, [format.bits] * 2, [format.edges()] * 2, expected)


@pytest.mark.parametrize("type", ["u16", "s16", "u32", "s32", "u64", "s64"])
def test_integer_comparisons(device, type):
    bits = int(type[1:])
    spellings = dict(zip(RELATIONS, RELATIONS, strict=True))
    if type[0] == "u":
        spellings |= {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}

    def expected(*row):
        a, b = (signed(value, bits) if type[0] == "s" else value for value in row)
        return as_mask(getattr(operator, relation)(a, b) for relation in spellings.values())

    device.check(all_outcomes(spellings, type), 32, [bits] * 2, [integer_edges(bits)] * 2, expected)


def test_setp_combines_both_results_with_a_predicate(device):
    code = """setp.ne.u32 %p1, %c, 0; setp.lt.and.u32 %p1|%p2, %a, %b, !%p1;
              selp.u32 %d, 1, 0, %p1; @%p2 add.u32 %d, %d, 2"""
    device.check(code, 32, [32] * 3, [[0, 1]] * 3, lambda a, b, c: 0 if c else 1 if a < b else 2)


@pytest.mark.parametrize(
    ("code", "bits", "row", "result"),
    [
        ("set.lt.u32.s32 %d, %a, %b", 32, (0xFFFFFFFF, 0), 0xFFFFFFFF),
        ("set.lt.f32.u32 %d, %a, %b", 32, (1, 2), 0x3F800000),
        ("set.gt.f32.f32 %d, %a, %b", 32, (0, 0x3F800000), 0),
        ("set.nan.f16.f16 %d, %a, %b", 16, (0x7E00, 0), 0x3C00),
        ("set.eq.bf16.bf16 %d, %a, %b", 16, (0x8000, 0), 0x3F80),
        ("set.le.u32.f16x2 %d, %a, %b", 32, (0x3C004000, 0x40003C00), 0xFFFF0000),
        ("set.ge.f16x2.f16x2 %d, %a, %b", 32, (0x3C004000, 0x40003C00), 0x00003C00),
        ("setp.lt.f16x2 %p1|%p2, %a, %b; selp.b32 %d, 1, 0, %p2", 32, (0x3C004000, 0x40003C00), 1),
        ("slct.b32.s32 %d, 5, 6, %a", 32, (0x80000000, 0), 6),
        ("slct.b32.f32 %d, 5, 6, %a", 32, (0x80000000, 0), 5),
        ("slct.b32.f32 %d, 5, 6, %a", 32, (0x7FC00000, 0), 6),
        ("slct.ftz.b32.f32 %d, 5, 6, %a", 32, (0x80000001, 0), 5),
    ],
)
def test_set_and_slct(device, code, bits, row, result):
    assert device.map(code, bits, [bits] * 2, [row]) == [result]


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize("name", ["neg", "abs", "min", "max"])
def test_signs_and_extremes_of_packed_halves(device, type, name):
    format = FORMATS[type]
    edges = format.edges()[:-1]  # without NaN
    pairs = [high << 16 | low for high, low in zip(edges, edges[3:] + edges[:3], strict=True)]

    def order(bits):
        return format.value(bits), -bits

    def lane(a, b):
        results = {
            "neg": a ^ 0x8000,
            "abs": a & 0x7FFF,
            "min": min(a, b, key=order),
            "max": max(a, b, key=order),
        }
        return results[name]

    code = f"{name}.{type}x2 %d, %a" + ", %b" * (name in ("min", "max"))
    device.check(
        code,
        32,
        [32, 32],
        [pairs] * 2,
        lambda a, b: lane(a >> 16, b >> 16) << 16 | lane(a & 0xFFFF, b & 0xFFFF),
    )


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize(("name", "exact"), [("ex2", math.exp2), ("tanh", math.tanh)])
def test_approximations_of_packed_halves(device, type, name, exact):
    format = FORMATS[type]
    numbers = [-math.inf, -9.5, -1, -0.0, 0.0, 2**-10, 0.75, 12, math.inf]
    rows = [[format.encode(number) << 16 | format.encode(-number)] for number in numbers]
    ftz = ".ftz" * ((name, type) == ("ex2", "bf16"))
    for number, pair in zip(
        numbers, device.map(f"{name}.approx{ftz}.{type}x2 %d, %a", 32, [32], rows), strict=True
    ):
        assert abs((pair >> 16) - format.encode(exact(number))) <= 1
        assert abs((pair & 0xFFFF) - format.encode(exact(-number))) <= 1
