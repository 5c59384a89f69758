"""Integer arithmetic against Python's unbounded integers."""

import operator
from fractions import Fraction

import pytest

from tests.ptx.harness import integer_edges, mask, signed

TYPES = ["u16", "s16", "u32", "s32", "u64", "s64"]
WORDS = integer_edges(32)


def number(type, bits):
    return signed(bits, int(type[1:])) if type[0] == "s" else bits & mask(int(type[1:]))


def clamp32(value):
    return max(-(2**31), min(value, 2**31 - 1))


def quotient(a, b):
    return int(Fraction(a, b))


BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "mul.lo": operator.mul,
    "min": min,
    "max": max,
    "div": quotient,
    "rem": lambda a, b: a - b * quotient(a, b),
}


@pytest.mark.parametrize("type", TYPES)
def test_binary_operations(device, type):
    bits = int(type[1:])
    edges = integer_edges(bits)
    for name, compute in (BINARY | {"mul.hi": lambda a, b: a * b >> bits}).items():
        columns = [edges, edges[1:] if name in ("div", "rem") else edges]

        def expected(a, b, compute=compute):
            return compute(number(type, a), number(type, b))

        device.check(f"{name}.{type} %d, %a, %b", bits, [bits] * 2, columns, expected)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", ["mad.lo", "mad.hi", "sad"])
def test_ternary_operations(device, name, type):
    bits = int(type[1:])

    def expected(a, b, c):
        a, b = number(type, a), number(type, b)
        return c + {"mad.lo": a * b, "mad.hi": a * b >> bits, "sad": abs(a - b)}[name]

    device.check(f"{name}.{type} %d, %a, %b, %c", bits, [bits] * 3, [integer_edges(bits)] * 3, expected)


@pytest.mark.parametrize("type", TYPES[:4])
def test_wide_products(device, type):
    bits = int(type[1:])
    columns = [integer_edges(bits)] * 2 + [[0, mask(2 * bits) - 5]]
    widths = [bits, bits, 2 * bits]

    def product(a, b, _):
        return number(type, a) * number(type, b)

    device.check(f"mul.wide.{type} %d, %a, %b", 2 * bits, widths, columns, product)
    device.check(
        f"mad.wide.{type} %d, %a, %b, %c", 2 * bits, widths, columns, lambda *row: product(*row) + row[2]
    )


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_negation_and_absolute_value(device, bits):
    device.check(f"neg.s{bits} %d, %a", bits, [bits], [integer_edges(bits)], operator.neg)
    device.check(f"abs.s{bits} %d, %a", bits, [bits], [integer_edges(bits)], lambda a: abs(signed(a, bits)))


@pytest.mark.parametrize(
    ("code", "compute"),
    [
        ("add.sat.s32 %d, %a, %b", lambda a, b, c: clamp32(a + b)),
        ("sub.sat.s32 %d, %a, %b", lambda a, b, c: clamp32(a - b)),
        ("mad.hi.sat.s32 %d, %a, %b, %c", lambda a, b, c: clamp32((a * b >> 32) + c)),
        ("min.relu.s32 %d, %a, %b", lambda a, b, c: max(min(a, b), 0)),
        ("mul24.lo.s32 %d, %a, %b", lambda a, b, c: signed(a, 24) * signed(b, 24)),
        ("mul24.hi.s32 %d, %a, %b", lambda a, b, c: signed(a, 24) * signed(b, 24) >> 16),
        ("mul24.hi.u32 %d, %a, %b", lambda a, b, c: (a & mask(24)) * (b & mask(24)) >> 16),
        ("mad24.lo.u32 %d, %a, %b, %c", lambda a, b, c: (a & mask(24)) * (b & mask(24)) + c),
        (
            "mad24.hi.sat.s32 %d, %a, %b, %c",
            lambda a, b, c: clamp32((signed(a, 24) * signed(b, 24) >> 16) + c),
        ),
    ],
)
def test_saturating_and_24_bit_forms(device, code, compute):
    device.check(code, 32, [32] * 3, [WORDS] * 3, lambda *row: compute(*(signed(bits, 32) for bits in row)))


@pytest.mark.parametrize("type", ["u16", "s16"])
@pytest.mark.parametrize("name", ["add", "min", "max"])
def test_packed_halves_do_not_mix(device, name, type):
    def expected(a, b):
        low, high = (BINARY[name](number(type, a >> shift), number(type, b >> shift)) for shift in (0, 16))
        return low & 0xFFFF | high << 16

    device.check(f"{name}.{type}x2 %d, %a, %b", 32, [32] * 2, [WORDS] * 2, expected)


@pytest.mark.parametrize("a_kind", "us")
@pytest.mark.parametrize("b_kind", "us")
@pytest.mark.parametrize(("name", "width", "first"), [("dp4a", 8, 0), ("dp2a.lo", 16, 0), ("dp2a.hi", 16, 2)])
def test_dot_products(device, name, width, first, a_kind, b_kind):
    def expected(a, b, c):
        return c + sum(
            number(f"{a_kind}{width}", a >> width * index) * number(f"{b_kind}8", b >> 8 * (first + index))
            for index in range(32 // width)
        )

    device.check(f"{name}.{a_kind}32.{b_kind}32 %d, %a, %b, %c", 32, [32] * 3, [WORDS, WORDS, [5]], expected)


@pytest.mark.parametrize("name", ["add", "sub"])
def test_carry_chains_make_longer_numbers(device, name):
    edges = [*integer_edges(64), 0xFFFFFFFF, 0xFFFFFFFF00000000]
    chain = f"""
        mov.b64 {{%r1, %r2}}, %a; mov.b64 {{%r3, %r4}}, %b;
        {name}.cc.u32 %r1, %r1, %r3; {name}c.cc.u32 %r2, %r2, %r4; {name}c.u32 %r3, 0, 0;"""
    device.check(f"{chain} mov.b64 %d, {{%r1, %r2}}", 64, [64] * 2, [edges] * 2, BINARY[name])
    device.check(f"{chain} mov.b32 %d, %r3", 32, [64] * 2, [edges] * 2, lambda a, b: BINARY[name](a, b) >> 64)


def test_a_subtraction_leaves_the_carry_set_unless_it_borrowed(device):
    """nvcc's 128-bit division counts on this."""
    code = "sub.cc.u32 %r1, %a, %b; addc.u32 %d, 0, 0"
    device.check(code, 32, [32] * 2, [WORDS, WORDS], lambda a, b: a >= b)


def test_multiply_add_carries(device):
    code = "mad.lo.cc.u64 %rd1, %a, %b, %c; madc.hi.u64 %d, %a, %b, 0"
    device.check(code, 64, [64] * 3, [integer_edges(64)] * 3, lambda a, b, c: a * b + c >> 64)


def test_a_guard_protects_the_carry_flag(device):
    code = "setp.ne.u32 %p1, %b, 0; add.cc.u32 %r1, %a, 1; @%p1 add.cc.u32 %r1, 0, 0; addc.u32 %d, 0, 0"
    device.check(code, 32, [32] * 2, [WORDS, [0, 1]], lambda a, b: a == mask(32) and not b)


@pytest.mark.parametrize(("name", "operate"), [("add", int.__add__), ("sub", int.__sub__)])
def test_carry_chains_of_64_bit_words(device, name, operate):
    code = f"{name}.cc.u64 %rd1, %a, %c; {name}c.s64 %d, %b, %e"
    columns = [[0, 1, 1 << 63, mask(64)]] * 4
    device.check(code, 64, [64] * 4, columns, lambda a, b, c, e: operate(b << 64 | a, e << 64 | c) >> 64)
