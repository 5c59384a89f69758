"""Video instructions, against the manual's rules in Python's unbounded integers."""

import itertools
import operator
import random

import pytest

from tests.ptx.harness import mask, signed

WORDS = [0, 1, 0x21, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x80FF7F01, 0x7F8000FE]
SHAPE = 32, [32] * 3, [WORDS, WORDS, [0, 0x7FFFFFFF, 0x80000001, 0xFFFFFFFF]]
PARTS = ["", ".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
SIGNS = list(itertools.product("us", repeat=3))
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]
SECONDARY = {".add": operator.add, ".min": min, ".max": max}
OPERATIONS = {
    "vadd": operator.add,
    "vsub": operator.sub,
    "vabsdiff": lambda a, b: abs(a - b),
    "vmin": min,
    "vmax": max,
}
LANE_OPERATIONS = OPERATIONS | {"vavrg": lambda a, b: (a + b + (a + b >= 0)) >> 1}
SHIFTS = {
    "vshl.clamp": lambda a, b: signed(a << min(b, 32), 34),
    "vshl.wrap": lambda a, b: signed(a << b % 32, 34),
    "vshr.clamp": lambda a, b: a >> min(b, 32),
    "vshr.wrap": lambda a, b: a >> b % 32,
}


def place_of(part):
    width = {"": 32, "b": 8, "h": 16}[part[1:2]]
    return width * int(part[2:] or 0), width


def number(bits, sign, width):
    return signed(bits, width) if sign == "s" else bits & mask(width)


def select(word, sign, part):
    first_bit, width = place_of(part)
    return number(word >> first_bit, sign, width)


def saturated(value, sign, width):
    lowest = -(1 << (width - 1)) if sign == "s" else 0
    return min(max(value, lowest), lowest + mask(width))


def types(signs):
    return "".join(f".{sign}32" for sign in signs)


def check_scalar(device, rng, opcode, signs, operate, ending, saturates):
    a_part, b_part = rng.choice(["", rng.choice(PARTS)]), rng.choice(["", rng.choice(PARTS)])
    secondary, d_part = (ending, "") if ending in SECONDARY else ("", ending)
    first_bit, width = place_of(d_part)

    def expected(a, b, c):
        value = operate(select(a, signs[1], a_part), select(b, signs[2], b_part))
        if saturates:
            value = saturated(value, signs[0], width)
        if secondary:
            return SECONDARY[secondary](value, number(c, signs[0], 32))
        return c & ~(mask(width) << first_bit) | (value & mask(width)) << first_bit

    code = f"{opcode}{'.sat' * saturates}{secondary} %d{d_part}, %a{a_part}, %b{b_part}"
    device.check(code + ", %c" * bool(ending), *SHAPE, expected)


@pytest.mark.parametrize("name", [*OPERATIONS, *SHIFTS])
def test_scalar_operations(device, name):
    rng = random.Random(name)
    stem, dot, mode = name.partition(".")
    cases = itertools.product([*PARTS, *SECONDARY], [False, True])
    for (ending, saturates), signs in zip(cases, itertools.cycle(rng.sample(SIGNS, 7))):
        signs = (*signs[:2], "u") if mode else signs
        opcode = f"{stem}{types(signs)}{dot}{mode}"
        check_scalar(device, rng, opcode, signs, (OPERATIONS | SHIFTS)[name], ending, saturates)


@pytest.mark.parametrize("relation", RELATIONS)
def test_scalar_comparisons(device, relation):
    rng = random.Random(relation)
    for ending, (_, *signs) in zip(["", ".h1", *SECONDARY], SIGNS, strict=False):
        opcode = f"vset{types(signs)}.{relation}"
        check_scalar(device, rng, opcode, ("u", *signs), getattr(operator, relation), ending, False)


@pytest.mark.parametrize("variant", ["", ".po", "-a", "-b", "-a-b", "-c", "-a-b-c"])
def test_multiply_add(device, variant):
    rng = random.Random(variant)
    minus = {name: "-" * (f"-{name}" in variant) for name in "abc"}
    negates_product = minus["a"] != minus["b"]
    for (_, *signs), saturates in itertools.product(SIGNS[:4], [False, True]):
        part, shift = rng.choice(["", "", ".h1", ".b2"]), rng.choice([0, 7, 15])
        sign = "s" if "s" in signs or negates_product or minus["c"] else "u"

        def expected(a, b, c, signs=signs, part=part, shift=shift, sign=sign, saturates=saturates):
            product = select(a, signs[0], part) * number(b, signs[1], 32) * (-1 if negates_product else 1)
            addend = number(c, sign, 32) * (-1 if minus["c"] else 1)
            total = (product + addend + (variant == ".po")) >> shift
            return saturated(total, sign, 32) if saturates else total

        modifiers = ".po" * (variant == ".po") + ".sat" * saturates + f".shr{shift}" * bool(shift)
        operands = f"%d, {minus['a']}%a{part}, {minus['b']}%b, {minus['c']}%c"
        device.check(f"vmad{types([sign, *signs])}{modifiers} {operands}", *SHAPE, expected)


def check_lanes(device, rng, opcode, count, signs, operate, ending):
    width, letter = 32 // count, "h" if count == 2 else "b"
    picks = [list(range(count)), list(range(count, 2 * count))]
    written = list(range(count))
    selectors = ["", "", ""]
    if rng.random() < 0.7:
        picks = [rng.choices(range(2 * count), k=count) for _ in "ab"]
        written = sorted(rng.sample(written, rng.randint(1, count)))
        selectors = [f".{letter}{''.join(map(str, lanes[::-1]))}" for lanes in (written, *picks)]

    def expected(a, b, c):
        pool = b << 32 | a
        for lane in written:
            left, right = (
                number(pool >> width * picks[side][lane], signs[1 + side], width) for side in (0, 1)
            )
            value = operate(left, right)
            if ending == ".add":
                c += value
                continue
            value = saturated(value, signs[0], width) if ending else value
            c = c & ~(mask(width) << width * lane) | (value & mask(width)) << width * lane
        return c

    device.check(
        f"{opcode}{ending} %d{selectors[0]}, %a{selectors[1]}, %b{selectors[2]}, %c", *SHAPE, expected
    )


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("name", LANE_OPERATIONS)
def test_simd_operations(device, name, count):
    rng = random.Random(f"{name}{count}")
    for signs, ending in zip(rng.sample(SIGNS, 8), itertools.cycle([".sat", ".add", ""])):
        check_lanes(device, rng, f"{name}{count}{types(signs)}", count, signs, LANE_OPERATIONS[name], ending)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("relation", RELATIONS)
def test_simd_comparisons(device, relation, count):
    rng = random.Random(f"{relation}{count}")
    for signs, ending in zip(SIGNS[:4], rng.sample(["", ".add"] * 2, 4), strict=True):
        opcode = f"vset{count}{types(signs[1:])}.{relation}"
        check_lanes(device, rng, opcode, count, signs, getattr(operator, relation), ending)


def test_values_worked_by_hand(device):
    row = [[0xFF801002, 0x02800103, 0xAABBCCDD]]
    for code, expected in {
        "vadd4.u32.u32.u32.sat %d, %a, %b, %c": 0xFFFF1105,
        "vadd4.s32.s32.s32.sat %d.b20, %a, %b, %c": 0xAA80CC05,
        "vabsdiff4.u32.u32.u32.add %d, %a, %b, 1": 1 + 0xFD + 0 + 0x0F + 1,
        "vsub.s32.s32.u32 %d.h1, %a.b3, %b.b0, %c": 0xFFFCCCDD,
        "vmad.s32.s32.u32 %d, -%a.b3, %b.h0, -3": 0x100,
    }.items():
        assert device.map(code, 32, [32] * 3, row) == [expected], code
