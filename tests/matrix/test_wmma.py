"""`wmma` in PTX, for every shape, type and layout, and through the C++ API."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.matrix import reference
from tests.matrix.reference import run_on_registers, to_elements, width
from tests.ptx.harness import LoadedModule, kernel
from tests.support.programs import run_on_pobi

PROGRAM = Path(__file__).parent / "wmma.cu"
SHAPES = ("m16n16k16", "m32n8k16", "m8n32k16")

# The shape, the types of D, A and B, and C, and any further modifiers.
FORMS = [
    *((shape, d, "f16", c, "") for shape in SHAPES for d in ("f16", "f32") for c in ("f16", "f32")),
    *((shape, "f32", "bf16", "f32", "") for shape in SHAPES),
    *((shape, "s32", "s8", "s32", "") for shape in SHAPES),
    *((shape, "s32", "u8", "s32", ".satfinite") for shape in SHAPES),
    ("m16n16k8", "f32", "tf32", "f32", ""),
    *(("m8n8k4", "f64", "f64", "f64", rounding) for rounding in ("", ".rz")),
    ("m8n8k32", "s32", "s4", "s32", ".satfinite"),
    ("m8n8k32", "s32", "u4", "s32", ""),
    *(("m8n8k128", "s32", "b1", "s32", f".{operation}.popc") for operation in ("and", "xor")),
]

# The layouts of A, B, C and D, the state space, and how many bytes follow each row.
STORAGE = [
    ("row col row row", ".global", 32),
    ("col row col col", "", 64),
    ("row row col row", ".shared", 0),
    ("col col row col", ".shared::cta", 32),
]
CASES = [
    pytest.param(form, storage, id="-".join(filter(None, [*form, storage[0].replace(" ", ".")])))
    for form in FORMS
    for storage in STORAGE
    if width(form[2]) >= 8 or storage[0].startswith("row col")
]
AREA = 4096  # bytes for each matrix
COPY = """mov.u32 %r9, 0; {label}: mad.lo.u32 %r10, %t, 4, %r9; cvt.u64.u32 %rd9, %r10;
    add.u64 %rd9, %rd9, %out; mov.u32 %r11, area; add.u32 %r10, %r10, %r11; {move}
    add.u32 %r9, %r9, 128; setp.lt.u32 %p0, %r9, 16384; @%p0 bra {label}; bar.sync 0;"""


def dimensions(shape):
    m, n, k = map(int, re.findall(r"\d+", shape))
    return {"a": (m, k), "b": (k, n), "c": (m, n), "d": (m, n)}


def register_count(shape, name, type):
    rows, columns = dimensions(shape)[name]
    return 8 if type == "f16" and name in "ab" else rows * columns * min(width(type), 32) // 1024


def stored(matrix, type, layout, padding):
    """An area of memory with the matrix in it, and the stride."""
    rows = matrix.T if layout == "col" else matrix
    packed = reference.to_registers(rows, type).astype(f"u{max(width(type), 32) // 8}", order="C")
    padded = np.pad(packed.view(np.uint8), ((0, 0), (0, padding)), constant_values=0xEE)
    return np.pad(padded.ravel(), (0, AREA - padded.size), constant_values=0xEE), padded.shape[
        1
    ] * 8 // width(type)


def product_kernel(form, storage, strides):
    shape, d_type, ab_type, c_type, flags = form
    layouts, space, padding = storage
    lines, lists, accesses = [], {}, {}
    types = (ab_type, ab_type, c_type, d_type)
    for number, (name, type, layout) in enumerate(zip("abcd", types, layouts.split(), strict=True)):
        count = register_count(shape, name, type)
        lines.append(f".reg .b{max(width(type), 32)} %{name}<{count}>;")
        lists[name] = "{" + ", ".join(f"%{name}{n}" for n in range(count)) + "}"
        address = f"[{'area' if 'shared' in space else '%out'}+{number * AREA}]"
        operands = [address, lists[name]] if name == "d" else [lists[name], address]
        operands += [str(strides[number])] * bool(padding)
        accesses[name] = f"{name}.sync.aligned.{layout}.{shape}{space}.{type} {', '.join(operands)};"
    lines += [f"wmma.load.{accesses[name]}" for name in "abc"]
    types = f"{d_type}.{c_type}" if ab_type == "f16" else f"{d_type}.{ab_type}.{ab_type}.{c_type}"
    before, after = (flags, "") if "popc" in flags else ("", flags)
    opcode = f"wmma.mma{before}.sync.aligned.{layouts[:7].replace(' ', '.')}.{shape}.{types}{after}"
    lines += [f"{opcode} {', '.join(lists[name] for name in 'dabc')};", f"wmma.store.{accesses['d']}"]
    if "shared" in space:
        lines.insert(0, COPY.format(label="IN", move="ld.global.b32 %r8, [%rd9]; st.shared.b32 [%r10], %r8;"))
        lines.append("bar.sync 0;")
        lines.append(COPY.format(label="OUT", move="ld.shared.b32 %r8, [%r10]; st.global.b32 [%rd9], %r8;"))
    return kernel("\n".join(lines), f".shared .align 32 .b8 area[{4 * AREA}];")


def check_product(device, form, storage):
    shape, d_type, ab_type, c_type, flags = form
    layouts, padding = storage[0].split(), storage[2]
    random = reference.generator(str((form, storage)))
    draw = reference.edges if padding == 64 or "satfinite" in flags else reference.ordinary
    types = (ab_type, ab_type, c_type, d_type)
    matrices = [
        draw(random, type, size) for type, size in zip(types, dimensions(shape).values(), strict=True)
    ]
    areas, strides = zip(*map(stored, matrices, types, layouts, [padding] * 4), strict=True)
    memory = np.concatenate(areas)
    device.launch(LoadedModule(product_kernel(form, storage, strides)), memory, block=32)

    m, n = dimensions(shape)["d"]
    rows, columns = (n, m) if layouts[3] == "col" else (m, n)
    elements = memory[3 * AREA :].view(f"u{width(d_type) // 8}")[: rows * strides[3]].reshape(rows, -1)
    d = (elements[:, :columns].T if layouts[3] == "col" else elements[:, :columns]).astype(np.uint64)
    reference.check_product(d, *matrices[:3], (d_type, *types[:3]), flags)
    # Nothing else has changed.
    np.testing.assert_array_equal(
        memory, np.concatenate([*areas[:3], stored(d, d_type, layouts[3], padding)[0]])
    )


@pytest.mark.parametrize(("form", "storage"), CASES)
@pytest.mark.sampled(3)
def test_product(device, form, storage):
    check_product(device, form, storage)


def test_product_everywhere(any_device):
    check_product(any_device, ("m16n16k16", "f32", "f16", "f16", ""), STORAGE[1])


def known_places(name, type):
    """Rows and columns by lane and element, as programs that index fragments on sm_80 expect them."""
    group, member = np.divmod(np.arange(32)[:, None], 4)
    i = np.arange(4 if type == "tf32" else 16 if name != "c" else 8)
    if type == "tf32" and name == "a":
        return group + (i & 1) * 8, member + (i & 2) * 2
    if type == "tf32":
        return member + (i & 1) * 4, group + (i & 2) * 4
    if name == "b":
        return member * 2 + (i & 1) + (i & 2) * 4, group + (i & 4) * 2
    return group + (i & 2) * 4, member * 2 + (i & 1) + (i & 4) * 2


@pytest.mark.parametrize("layout", ["row", "col"])
@pytest.mark.parametrize(
    ("name", "type"), [("a", "f16"), ("b", "f16"), ("a", "tf32"), ("b", "tf32"), ("c", "f16"), ("c", "f32")]
)
def test_fragments_are_laid_out_as_on_sm_80(device, name, type, layout):
    shape = "m16n16k8" if type == "tf32" else "m16n16k16"
    matrix = reference.random_bits(reference.generator(name), type, dimensions(shape)[name])
    memory, stride = stored(matrix, type, layout, 32)
    code = f"wmma.load.{name}.sync.aligned.{layout}.{shape}.{type} {{d}}, [%rd1], %stride0;"
    count = register_count(shape, name, type)
    got = run_on_registers(device, code, 32, count, memory, stride=np.full((32, 1), stride))
    np.testing.assert_array_equal(to_elements(got, type), matrix[known_places(name, type)])


@pytest.mark.parametrize(
    ("type", "addends", "results"),
    [
        ("f32", [0x7F800000, 0xFF800000, 0x7FC00000, 0x3F800000], [0x7F7FFFFF, 0xFF7FFFFF, 0, 0x3F800000]),
        ("f16", [0x7C00, 0xFC00, 0x7E00, 0x3C00], [0x7BFF, 0xFBFF, 0, 0x3C00]),
    ],
)
def test_old_code_may_saturate_floats(device, type, addends, results):
    code = f"wmma.mma.sync.row.col.m16n16k16.{type}.{type}.satfinite {{d}}, {{a}}, {{a}}, {{c}};"
    c = reference.to_registers(np.tile(np.array(addends, np.uint64), (32, 2)), type)
    got = run_on_registers(device, code, 32, c.shape[1], a=np.zeros((32, 8), np.uint64), c=c)
    assert to_elements(got, type).tolist() == [results * 2] * 32


@pytest.mark.parametrize("flags", ["", pytest.param("-G", marks=pytest.mark.full)])
@pytest.mark.full
def test_program(build_cuda, tmp_path, flags):
    result = run_on_pobi(build_cuda(PROGRAM, tmp_path / "wmma", *flags.split()))
    assert (result.returncode, result.stdout, result.stderr) == (0, "PASS\n", "")
