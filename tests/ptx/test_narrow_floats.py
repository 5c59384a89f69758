"""8-, 6- and 4-bit floats, against a search through the list of each format's numbers."""

import itertools
import math

import pytest

from tests.ptx.exact_floats import FORMATS

F16, F32 = FORMATS["f16"], FORMATS["f32"]
# The bits of the exponent and of the fraction, and the largest number.
NARROW = {
    "e4m3": (4, 3, 448),
    "e5m2": (5, 2, 57344),
    "e2m3": (2, 3, 7.5),
    "e3m2": (3, 2, 28),
    "e2m1": (2, 1, 6),
}
pytestmark = [pytest.mark.parametrize("name", NARROW), pytest.mark.parametrize("relu", ["", ".relu"])]


def sign_of(name):
    return 1 << sum(NARROW[name][:2])


def field_of(name):
    return 4 if name == "e2m1" else 8


def magnitudes(name):
    """The finite ones, in the order of their encodings."""
    exponent_bits, fraction_bits, largest = NARROW[name]
    step = 2.0 ** (2 - 2 ** (exponent_bits - 1) - fraction_bits)
    numbers = [0.0]
    while numbers[-1] < largest:
        numbers.append(numbers[-1] + step)
        if numbers[-1] >= step * 2 ** (fraction_bits + 1):
            step *= 2
    return numbers


def encoder(name, relu):
    numbers = magnitudes(name)

    def encode(value):
        if math.isnan(value):
            return sign_of(name) - 1
        if relu and value <= 0:
            return 0
        size = min(abs(value), numbers[-1])
        nearest = min(range(len(numbers)), key=lambda code: (abs(numbers[code] - size), code % 2))
        return nearest | sign_of(name) * (math.copysign(1, value) < 0)

    return encode


def inputs(name, format):
    """Each number, each tie and the ties' neighbours, with alternating signs."""
    numbers = magnitudes(name)
    ties = [format.encode((low + high) / 2) for low, high in itertools.pairwise(numbers)]
    patterns = [*map(format.encode, numbers), *(tie + step for tie in ties for step in (-1, 0, 1))]
    return [bits | format.sign * (index % 2) for index, bits in enumerate(patterns)] + format.edges()


def test_from_singles(device, name, relu):
    encode = encoder(name, relu)
    patterns = inputs(name, F32)
    rows = list(zip(patterns, reversed(patterns), strict=True))
    found = device.map(f"cvt.rn.satfinite{relu}.{name}x2.f32 %d, %a, %b", 2 * field_of(name), [32, 32], rows)
    assert found == [encode(F32.value(a)) << field_of(name) | encode(F32.value(b)) for a, b in rows]


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_from_halves(device, name, relu, type):
    encode, format = encoder(name, relu), FORMATS[type]
    patterns = inputs(name, format)
    pairs = list(zip(patterns, reversed(patterns), strict=True))
    code = f"cvt.rn.satfinite{relu}.{name}x2.{type}x2 %d, %a"
    found = device.map(code, 2 * field_of(name), [32], [[a << 16 | b] for a, b in pairs])
    assert found == [encode(format.value(a)) << field_of(name) | encode(format.value(b)) for a, b in pairs]


def test_to_halves(device, name, relu):
    numbers = magnitudes(name) + [math.inf] * (name == "e5m2") + [math.nan] * 3

    def half(code):
        negative, magnitude = divmod(code, sign_of(name))
        value = -numbers[magnitude] if negative else numbers[magnitude]
        return F16.encode(0.0 if relu and value <= 0 else value)

    codes = range(2 * sign_of(name))
    rows = [[upper << field_of(name) | codes[-1 - upper]] for upper in codes]
    found = device.map(f"cvt.rn{relu}.f16x2.{name}x2 %d, %a", 32, [2 * field_of(name)], rows)
    assert [F16.canonical(pair >> 16) for pair in found] == [half(code) for code in codes]
    assert [F16.canonical(pair & 0xFFFF) for pair in found] == [half(code) for code in reversed(codes)]
