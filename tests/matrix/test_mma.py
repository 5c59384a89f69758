"""Every form of `mma`. The layouts are the formulas of the PTX manual's "Matrix Fragments" sections."""

import itertools
import re

import numpy as np
import pytest

from tests.matrix import reference
from tests.matrix.reference import run_on_registers, to_elements, to_registers, width

LANE = np.arange(32)[:, None]
GROUP, MEMBER = LANE >> 2, LANE % 4


def pairs(first, second):
    return [f"{a}.{b}" for a, b in itertools.product((first, second), repeat=2)]


DENSE = [
    *(f"m16n8k{k}.row.col.{d}.f16.f16.{d}" for k in (8, 16) for d in ("f16", "f32")),
    *(f"m16n8k{k}.row.col.f32.bf16.bf16.f32" for k in (8, 16)),
    *(f"m16n8k{k}.row.col.f32.tf32.tf32.f32" for k in (4, 8)),
    *(
        f"m16n8k{k}.row.col.{d}.{ab}.{d}"
        for k in (16, 32)
        for d in ("f16", "f32")
        for ab in pairs("e4m3", "e5m2")
    ),
    *(f"{shape}.row.col.f64.f64.f64.f64" for shape in ("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16")),
    *(f"m8n8k4.row.col.f64.f64.f64.f64.{rounding}" for rounding in ("rn", "rz", "rm", "rp")),
    *(
        f"{shape}.row.col{saturation}.s32.{ab}.s32"
        for bits, shapes in ((8, "m8n8k16 m16n8k16 m16n8k32"), (4, "m8n8k32 m16n8k32 m16n8k64"))
        for shape in shapes.split()
        for saturation in ("", ".satfinite")
        for ab in pairs(f"s{bits}", f"u{bits}")
    ),
    *(
        f"{shape}.row.col.s32.b1.b1.s32.{operation}.popc"
        for shape in ("m8n8k128", "m16n8k128", "m16n8k256")
        for operation in ("and", "xor")
    ),
]
QUADRUPLE = [
    f"m8n8k4.{layouts}.{d}.f16.f16.{c}"
    for layouts in pairs("row", "col")
    for d, c in (("f16", "f16"), ("f32", "f16"), ("f32", "f32"))
]
SPARSE = [
    *(f"m16n8k{k}.row.col.{d}.f16.f16.{d}" for k in (16, 32) for d in ("f16", "f32")),
    *(f"m16n8k{k}.row.col.f32.bf16.bf16.f32" for k in (16, 32)),
    *(f"m16n8k{k}.row.col.f32.tf32.tf32.f32" for k in (8, 16)),
    *(f"m16n8k64.row.col.f32.{ab}.f32" for ab in pairs("e4m3", "e5m2")),
    *(f"m16n8k{k}.row.col.s32.s8.u8.s32" for k in (32, 64)),
    *(f"m16n8k{k}.row.col.satfinite.s32.u4.s4.s32" for k in (64, 128)),
]
COMMON = [
    "m16n8k16.row.col.f32.f16.f16.f32",
    "m16n8k16.row.col.f16.f16.f16.f16",
    "m16n8k8.row.col.f32.bf16.bf16.f32",
    "m16n8k4.row.col.f32.tf32.tf32.f32",
    "m16n8k32.row.col.s32.s8.s8.s32",
    "m8n8k32.row.col.satfinite.s32.s4.u4.s32",
]


def describe(form):
    m, k = map(int, re.match(r"m(\d+)n8k(\d+)", form).groups())
    return m, k, [word for word in form.split(".")[1:] if word[-1].isdigit()]


def dense_layouts(m, k, type):
    """Rows and columns of A, of B and of an accumulator, by lane and element."""
    packed = max(32 // width(type), 1)
    register, part = np.divmod(np.arange(m * k // 32), packed)
    if m == 8:
        a = GROUP + 0 * part, MEMBER * packed + part
    else:
        a = GROUP + 8 * (register % 2), MEMBER * packed + part + 4 * packed * (register // 2)
    register, part = np.divmod(np.arange(k // 4), packed)
    b = MEMBER * packed + part + 4 * packed * register, GROUP + 0 * part
    i = np.arange(m // 4)
    return a, b, (GROUP + 8 * (i >= 2), MEMBER * 2 + (i & 1))


def quadruple_layouts(form, d_type, c_type):
    which, high, i = LANE // 4 % 4, 4 * (LANE >= 16), np.arange(4)
    _, a_layout, b_layout, *_ = form.split(".")
    a = (which, MEMBER + high, i) if a_layout == "row" else (which, i + high, MEMBER)
    b = (which, MEMBER, i + high) if b_layout == "row" else (which, i, MEMBER + high)
    i = np.arange(8)
    accumulators = {
        "f16": (which, MEMBER + high, i),
        "f32": (which, (LANE & 1) + (i & 2) + high, (i & 4) + (LANE & 2) + (i & 1)),
    }
    return a, b, accumulators[c_type], accumulators[d_type]


def multiply(device, code, types, layouts, warps, **more):
    """`warps` has the A, B and C of each warp. Gives the D of each."""
    d_type, *operand_types = types
    *operand_layouts, d_layout = layouts
    operands = {
        name: np.vstack([to_registers(matrix[layout], type) for matrix in matrices])
        for name, type, layout, *matrices in zip("abc", operand_types, operand_layouts, *warps, strict=True)
    }
    results = np.zeros((len(warps), *warps[0][2].shape), np.uint64)
    count = to_registers(results[0][d_layout], d_type).shape[1]
    registers = run_on_registers(device, code, max(width(d_type), 32), count, **operands, **more)
    for result, own in zip(results, np.split(registers, len(warps)), strict=True):
        result[d_layout] = to_elements(own, d_type)
    return results


def check_form(device, form):
    m, k, types = describe(form)
    if form in QUADRUPLE:
        layouts, batch = quadruple_layouts(form, types[0], types[3]), (4,)
    else:
        a, b, c = dense_layouts(m, k, types[1])
        layouts, batch = (a, b, c, c), ()
    random, shapes = reference.generator(form), [(m, k), (k, 8), (m, 8)]
    warps = [
        [draw(random, type, batch + shape) for type, shape in zip(types[1:], shapes, strict=True)]
        for draw in (reference.ordinary, reference.edges, reference.edges)
    ]
    code = f"mma.sync.aligned.{form} {{d}}, {{a}}, {{b}}, {{c}};"
    for result, operands in zip(multiply(device, code, types, layouts, warps), warps, strict=True):
        reference.check_product(result, *operands, types, form)


@pytest.mark.parametrize("form", DENSE + QUADRUPLE)
def test_form(device, form):
    check_form(device, form)


@pytest.mark.parametrize("form", COMMON)
def test_common_form_everywhere(any_device, form):
    check_form(any_device, form)


@pytest.mark.parametrize("type", ["e4m3", "e5m2"])
def test_every_eight_bit_float_is_read_exactly(device, type):
    """Each is alone in its row, and B's first row is 1."""
    a_layout, b_layout, c_layout = dense_layouts(16, 16, type)
    a, b, c = np.zeros((16, 16, 16), np.uint64), np.zeros((16, 8), np.uint64), np.zeros((16, 8), np.uint64)
    a[:, :, 0], b[0] = np.arange(256).reshape(16, 16), 0x3C
    code = f"mma.sync.aligned.m16n8k16.row.col.f32.{type}.e5m2.f32 {{d}}, {{a}}, {{b}}, {{c}};"
    layouts = (a_layout, b_layout, c_layout, c_layout)
    results = multiply(device, code, ["f32", type, "e5m2", "f32"], layouts, [(each, b, c) for each in a])
    np.testing.assert_array_equal(
        reference.numbers(results[:, :, 0], "f32"), reference.numbers(a[:, :, 0], type)
    )


def sparse_metadata(nibbles, type, selector, random):
    """From four bits for each row and chunk. The lanes that the selector leaves out hold noise."""
    words = reference.random_bits(random, "u32", (8, 4))
    if width(type) >= 16:
        upper, lower = (to_registers(rows, "u4").view(np.uint16) for rows in _padded_halves(nibbles))
        own = (upper.astype(np.uint64) | lower.astype(np.uint64) << 16)[:, : nibbles.shape[1] // 4]
    else:
        own = np.stack([to_registers(rows, "u4") for rows in (nibbles[:8], nibbles[8:])], axis=2).reshape(
            8, -1
        )
    words[:, selector * own.shape[1] :][:, : own.shape[1]] = own
    return words.reshape(32, 1)


def _padded_halves(nibbles):
    padded = np.pad(nibbles, ((0, 0), (0, 8 - nibbles.shape[1])))
    return padded[:8], padded[8:]


def prune(kept, type, random):
    """Spread the kept elements over a dense matrix. Also give each chunk's four bits."""
    if type == "tf32":
        positions = random.integers(0, 2, (*kept.shape, 1))
        nibbles, chunk = np.where(positions[..., 0], 0b1110, 0b0100), 2
    else:
        unit = 2 if width(type) == 4 else 1
        choices = np.array(list(itertools.combinations(range(4), 2)))
        units = choices[random.integers(0, 6, (16, kept.shape[1] // (2 * unit)))]
        positions = (unit * units[..., None] + np.arange(unit)).reshape(16, -1, 2 * unit)
        nibbles, chunk = units[..., 0] + 4 * units[..., 1], 4 * unit
    dense = np.zeros((16, positions.shape[1], chunk), np.uint64)
    np.put_along_axis(dense, positions, kept.reshape(positions.shape), axis=2)
    return dense.reshape(16, -1), nibbles.astype(np.uint64)


@pytest.mark.parametrize("form", SPARSE)
@pytest.mark.parametrize("variant", ["sp", "sp::ordered_metadata"])
def test_sparse_form(device, form, variant):
    m, k, types = describe(form)
    random = reference.generator(form)
    shapes = [(m, k // 2), (k, 8), (m, 8)]
    kept, b, c = (
        reference.ordinary(random, type, shape) for type, shape in zip(types[1:], shapes, strict=True)
    )
    a, nibbles = prune(kept, types[1], random)
    selector = 0 if variant == "sp" else 16 // nibbles.shape[1] - 1
    _, b_layout, c_layout = dense_layouts(m, k, types[1])
    layouts = (dense_layouts(m, k // 2, types[1])[0], b_layout, c_layout, c_layout)
    code = f"mma.{variant}.sync.aligned.{form} {{d}}, {{a}}, {{b}}, {{c}}, %e0, {selector};"
    metadata = sparse_metadata(nibbles, types[1], selector, random)
    [result] = multiply(device, code, types, layouts, [(kept, b, c)], e=metadata)
    reference.check_product(result, a, b, c, types, form)
