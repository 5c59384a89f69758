"""`cvt` against exact arithmetic."""

import math

import pytest

from tests.ptx.exact_floats import FORMATS, TO_WHOLE, Format
from tests.ptx.harness import integer_edges, mask, signed

INTEGERS = [f"{kind}{bits}" for kind in "us" for bits in (8, 16, 32, 64)]
F32 = FORMATS["f32"]
SINGLES = F32.edges() + [F32.encode(number) for number in (65519, 65520, -1e30, 1 + 2**-11, 1 + 3 * 2**-11)]


def wrap(type, value):
    bits = int(type[1:])
    return signed(value, bits) if type[0] == "s" else value & mask(bits)


def clamp(type, value):
    bits = int(type[1:])
    lowest = -(1 << (bits - 1)) if type[0] == "s" else 0
    return max(lowest, min(value, lowest + mask(bits)))


@pytest.mark.parametrize("source", INTEGERS)
@pytest.mark.parametrize("target", INTEGERS)
def test_between_integers_in_wider_registers(device, target, source):
    shape = 64, [64], [integer_edges(64) + integer_edges(int(source[1:]))]
    device.check(f"cvt.{target}.{source} %d, %a", *shape, lambda a: wrap(target, wrap(source, a)))
    extremes = clamp(source, -math.inf), clamp(source, math.inf)
    if any(clamp(target, value) != value for value in extremes):  # or else .sat is not allowed
        device.check(f"cvt.sat.{target}.{source} %d, %a", *shape, lambda a: clamp(target, wrap(source, a)))


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize(
    ("rounding", "target"),
    [("rn", "s32"), ("rz", "u32"), ("rm", "s64"), ("rp", "u64"), ("rz", "s32"), ("rn", "u8"), ("rm", "s16")],
)
def test_floats_to_integers_saturate(device, rounding, target, source):
    format, bits = FORMATS[source], int(target[1:])

    def expected(a):
        number = format.value(a)
        if math.isnan(number):
            return wrap(target, 1 << (bits - 1)) if 64 in (bits, format.bits) else 0
        return clamp(target, number if math.isinf(number) else TO_WHOLE[rounding](number))

    values = format.edges() + [format.encode(number) for number in (3.5, 2**31, -(2**31), 2**63, 2**64)]
    device.check(
        f"cvt.{rounding}i.{target}.{source} %d, %a", max(bits, 16), [format.bits], [values], expected
    )


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize(
    ("rounding", "source"),
    [("rn", "s32"), ("rz", "s32"), ("rp", "u32"), ("rm", "s64"), ("rn", "u64"), ("rn", "s16"), ("rn", "s8")],
)
def test_integers_to_floats(device, rounding, source, target):
    format = FORMATS[target]
    code = f"cvt.{rounding}.{target}.{source} %d, %a"
    columns = [integer_edges(int(source[1:]))]
    device.check(code, format.bits, [64], columns, lambda a: format.encode(wrap(source, a), rounding))


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
def test_between_floats(device, target, source):
    old, new = FORMATS[source], FORMATS[target]
    for rounding in ["rn"] if new.bits > old.bits else TO_WHOLE:

        def expected(a, rounding=rounding):
            number = old.value(a)
            if source == target and math.isfinite(number):
                number = math.copysign(TO_WHOLE[rounding](number), number)
            return new.encode(number, rounding)

        modifier = f".{rounding}i" if source == target else "" if new.bits > old.bits else f".{rounding}"
        code = f"cvt{modifier}.{target}.{source} %d, %a"
        device.check(code, new.bits, [old.bits], [old.edges()], expected, new.canonical)


@pytest.mark.parametrize(
    ("opcode", "widths", "value", "result"),
    [
        ("cvt.rpi.ftz.s32.f32", (32, 32), 1, 0),
        ("cvt.rmi.ftz.f32.f32", (32, 32), 0x80000001, 0x80000000),
        ("cvt.ftz.f64.f32", (64, 32), 1, 0),
        ("cvt.rn.ftz.f32.f64", (32, 64), FORMATS["f64"].encode(2.0**-140), 0),
        ("cvt.rn.ftz.f16.f32", (16, 32), F32.encode(2.0**-24), 1),  # .ftz spares the half
        ("cvt.ftz.f32.f16", (32, 16), 1, F32.encode(2.0**-24)),
        ("cvt.sat.f32.f32", (32, 32), F32.encode(7), F32.encode(1)),
        ("cvt.sat.f32.f32", (32, 32), F32.encode(math.nan), 0),
        ("cvt.rn.sat.f32.s32", (32, 32), mask(32), 0),
    ],
)
def test_flushing_and_saturation(device, opcode, widths, value, result):
    assert device.map(f"{opcode} %d, %a", widths[0], widths[1:], [[value]]) == [result]


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_pairs_of_halves(device, type):
    format = FORMATS[type]

    def limited(a):
        return min(format.encode(max(0, F32.value(a))), format.infinity - 1)

    def plain(a, b):
        return format.encode(F32.value(a), "rz") << 16 | format.encode(F32.value(b), "rz")

    shape = 32, [32, 32], [[bits for bits in SINGLES if not math.isnan(F32.value(bits))]] * 2
    device.check(f"cvt.rz.{type}x2.f32 %d, %a, %b", *shape, plain)
    device.check(
        f"cvt.rn.relu.satfinite.{type}x2.f32 %d, %a, %b", *shape, lambda a, b: limited(a) << 16 | limited(b)
    )


def test_tf32(device):
    tf32 = Format(19, 10)
    for rounding in ("rn", "rz"):

        def expected(a, rounding=rounding):
            return tf32.encode(F32.value(a), rounding) << 13

        device.check(f"cvt.{rounding}.tf32.f32 %d, %a", 32, [32], [SINGLES], expected, F32.canonical)
    rows = [[F32.encode(-1 - 2**-11)], [F32.infinity]]
    assert device.map("cvt.rna.satfinite.tf32.f32 %d, %a", 32, [32], rows) == [
        F32.encode(-1 - 2**-10),
        0x7F7FE000,
    ]


@pytest.mark.parametrize("type", ["u16", "s16", "u8", "s8", "s4", "u2"])
def test_saturating_and_packing(device, type):
    bits = int(type[1:])

    def expected(a, b, c):
        upper, lower = (clamp(type, signed(value, 32)) & mask(bits) for value in (a, b))
        return (c << bits | upper) << bits | lower

    code = (
        f"cvt.pack.sat.{type}.s32 %d, %a, %b" if bits == 16 else f"cvt.pack.sat.{type}.s32.b32 %d, %a, %b, %c"
    )
    device.check(code, 32, [32] * 3, [integer_edges(32), integer_edges(32), [0x12345678]], expected)
