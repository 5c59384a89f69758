"""Element types, products and register lists, worked out with nothing from the compiler."""

import math
import zlib
from fractions import Fraction

import numpy as np

from tests.ptx.harness import LoadedModule, kernel

# Exponent and fraction bits.
FLOATS = {
    "f64": (11, 52),
    "f32": (8, 23),
    "tf32": (8, 23),
    "bf16": (8, 7),
    "f16": (5, 10),
    "e5m2": (5, 2),
    "e4m3": (4, 3),
}


def width(type):
    return 1 + sum(FLOATS[type]) if type in FLOATS else int(type[1:])


def generator(text):
    return np.random.default_rng(zlib.crc32(text.encode()))


def number(bits, type):
    if type not in FLOATS:
        return bits - (1 << width(type)) if type[0] == "s" and bits >> (width(type) - 1) else bits
    exponent_bits, fraction_bits = FLOATS[type]
    if type == "tf32":
        bits &= ~0x1FFF
    sign = -1 if bits >> (exponent_bits + fraction_bits) else 1
    exponent, fraction = divmod(bits % (1 << exponent_bits + fraction_bits), 1 << fraction_bits)
    if exponent == 2**exponent_bits - 1 and (type != "e4m3" or fraction == 7):
        return math.nan if fraction else sign * math.inf
    significand = fraction + (1 << fraction_bits if exponent else 0)
    return sign * math.ldexp(significand, max(exponent, 1) - (2 ** (exponent_bits - 1) - 1) - fraction_bits)


def numbers(matrix, type):
    values = [number(bits, type) for bits in matrix.ravel().tolist()]
    return np.array(values, np.float64).reshape(matrix.shape)


def random_bits(random, type, shape):
    return random.integers(0, 1 << width(type), shape, np.uint64)


def ordinary(random, type, shape):
    """Any integers, or floats near 1 with any fraction."""
    bits = random_bits(random, type, shape)
    if type not in FLOATS:
        return bits
    exponent_bits, fraction_bits = FLOATS[type]
    exponents = random.integers(0, 3, shape, np.uint64) + (2 ** (exponent_bits - 1) - 2)
    signs = bits >> (width(type) - 1) << (width(type) - 1)
    return signs | exponents << fraction_bits | bits % (1 << fraction_bits)


def edges(random, type, shape):
    """Mostly zeros, so that not every sum is swamped."""
    top = 1 << (width(type) - 1)
    if type not in FLOATS:
        return random.choice(np.array([top, top - 1, 2 * top - 1, 0], np.uint64), shape)
    unit = 1 << FLOATS[type][1]
    infinity, one = top - unit, top // 2 - unit
    choices = np.array([1, unit - 1, unit, one, one + unit - 1, infinity - 1, infinity, top - 1], np.uint64)
    # Products of the largest wide numbers overflow at a step that PTX leaves open.
    if FLOATS[type][0] > 5:
        choices[5] = one + 40 * unit
    weights = np.array([4, 4, 4, 12, 12, 2, 1, 1]) / 40
    kept = random.random(shape) < 2 / max(shape) ** 0.7
    return random.choice(choices, shape, p=weights) * kept | random.integers(0, 2, shape, np.uint64) * top


def check_product(got, a, b, c, types, flags=""):
    """Arguments hold bit patterns. `types` are those of D, A, B and C."""
    got, a, b, c = (numbers(matrix, type) for matrix, type in zip((got, a, b, c), types, strict=True))
    if types[0] == "f64":
        np.testing.assert_array_equal(got, _fused_product(a, b, c, flags))
        return
    with np.errstate(all="ignore"):
        terms = (
            a[..., :, :, None] != b[..., None, :, :] if "xor" in flags else a[..., None] * b[..., None, :, :]
        )
        exact, size = c + terms.sum(axis=-2), abs(c) + abs(terms).sum(axis=-2)
    if types[0] == "s32":
        wrapped = (exact + 2**31) % 2**32 - 2**31
        np.testing.assert_array_equal(
            got, exact.clip(-(2**31), 2**31 - 1) if "satfinite" in flags else wrapped
        )
        return
    # Each step of the sum may round in f32, and the result is rounded to its own type.
    error = a.shape[-1] * (size * 2.0**-24 + 2.0**-149)
    with np.errstate(all="ignore"):
        low, high = ((exact + sign * error).astype(f"f{width(types[0]) // 8}") for sign in (-1, 1))
    finite = np.isfinite(exact)
    np.testing.assert_array_equal(got[~finite], exact[~finite])
    assert ((low <= got) & (got <= high))[finite].all(), (got, exact)


def _fused_product(a, b, c, flags):
    total = c.copy()
    for row, column in np.ndindex(c.shape):
        for x, y in zip(a[row].tolist(), b[:, column].tolist(), strict=True):
            total[row, column] = _fused(x, y, float(total[row, column]), flags)
    return total


def _fused(x, y, z, flags):
    if not all(map(math.isfinite, (x, y, z))):
        return x * y + z
    exact = Fraction(x) * Fraction(y) + Fraction(z)
    nearest = float(exact)
    if exact < nearest and ("rm" in flags or ("rz" in flags and exact > 0)):
        return math.nextafter(nearest, -math.inf)
    if exact > nearest and ("rp" in flags or ("rz" in flags and exact < 0)):
        return math.nextafter(nearest, math.inf)
    return nearest


def to_registers(elements, type):
    """From a row of elements for each lane, a row of registers."""
    count = max(32 // width(type), 1)
    shifts = np.arange(count, dtype=np.uint64) * width(type)
    return (elements.reshape(len(elements), -1, count) << shifts).sum(axis=2)


def to_elements(registers, type):
    shifts = np.arange(max(32 // width(type), 1), dtype=np.uint64) * width(type)
    return (registers[..., None] >> shifts & (1 << width(type)) - 1).reshape(len(registers), -1)


def run_on_registers(device, code, bits, result_count, *arguments, declarations="", **operands):
    """Run code in which `{d}` and each operand's name stand for lists of registers. Give those of `d`.

    An operand has a row for each thread. `%rd1` points at the one further argument, if there is any.
    """
    threads = len(next(iter(operands.values())))
    operands = {"d": np.zeros((threads, result_count), np.uint64), **operands}
    names = {name: [f"%{name}{n}" for n in range(operand.shape[1])] for name, operand in operands.items()}
    table = np.ascontiguousarray(np.hstack(list(operands.values())), np.uint64)
    lines = [f"mad.wide.u32 %mine, %t, {table.strides[0]}, %out;"]
    lines += ["ld.param.u64 %rd1, [more];"] * len(arguments)
    for column, register in enumerate(register for group in names.values() for register in group):
        lines.append(f".reg .b{bits} {register}; ld.global.b{bits} {register}, [%mine+{8 * column}];")
    lines.append(code.format(**{name: "{" + ", ".join(group) + "}" for name, group in names.items()}))
    lines += [f"st.global.b{bits} [%mine+{8 * n}], {register};" for n, register in enumerate(names["d"])]
    module = LoadedModule(kernel("\n".join(lines), declarations, ", .param .u64 more" * len(arguments)))
    device.launch(module, table, *arguments, block=threads)
    return table[:, :result_count]
