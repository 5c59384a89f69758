"""Matrix instructions that are malformed or too new, and IR that misuses the matrix operations."""

import pytest

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.parser import parse_program
from pobi.ir.verifier import VerifyError, verify
from pobi.ptx import PtxModule
from tests.matrix.reference import width
from tests.matrix.test_mma import DENSE, QUADRUPLE, SPARSE, describe
from tests.matrix.test_wmma import CASES, product_kernel
from tests.ptx.harness import kernel
from tests.support.programs import require_nvcc, run

ONE, TWO, FOUR = "{%r0}", "{%r0, %r1}", "{%r0, %r1, %r2, %r3}"
MMA = "mma.sync.aligned"
SPARSE_MMA = f"mma.sp.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {FOUR}, {FOUR}, {FOUR}, {FOUR}, %r5"


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (f"{MMA}.m16n8k16.row.col.f32.f16.f16.f32 {FOUR}, {TWO}, {TWO}, {FOUR}", "give it 4"),
        (f"{MMA}.m16n8k16.col.col.f32.f16.f16.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}", "do not go together"),
        (f"{MMA}.m16n8k16.row.col.f32.f16.bf16.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}", "do not go together"),
        (f"{MMA}.m16n8k4.row.col.s32.s8.s8.s32 {FOUR}, {ONE}, {ONE}, {FOUR}", "do not go together"),
        (f"{MMA}.m16n8k32.row.col.f32.f16.f16.f32 {FOUR}, {FOUR}, {FOUR}, {FOUR}", "do not go together"),
        (f"{MMA}.m16n8k16.row.col.f32.f16.f16 {FOUR}, {FOUR}, {TWO}, {FOUR}", "it has 3 types"),
        (f"{MMA}.m16n8k16.row.f32.f16.f16.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}", "a layout is missing"),
        (f"{MMA}.m16n8k16.row.col.f32.f16.f16.f32.rz {FOUR}, {FOUR}, {TWO}, {FOUR}", "`.rz`"),
        (f"{MMA}.m8n8k128.row.col.s32.b1.b1.s32.popc {TWO}, {ONE}, {ONE}, {TWO}", "add .xor or .and"),
        (f"{SPARSE_MMA}, 2", "a constant from 0 to 1"),
        (f"{SPARSE_MMA}, %r6", "a constant from 0 to 1"),
        (f"ldmatrix.sync.aligned.m8n8.x4.b16 {TWO}, [%rd0]", "give it 4"),
        (f"ldmatrix.sync.aligned.m8n8.x2.global.b16 {TWO}, [%rd0]", "`.global`"),
        (f"ldmatrix.sync.aligned.m8n8.x2.b16 {TWO}, [table]", "cannot lie in constant memory"),
        (f"wmma.load.a.sync.aligned.col.m8n8k32.s4 {ONE}, [%rd0]", "do not go together"),
        (f"wmma.load.c.sync.aligned.row.m16n16k8.f16 {FOUR}, [%rd0]", "do not go together"),
        (f"wmma.sync.aligned.row.m16n16k16.f16 {FOUR}, [%rd0]", "add .load or .store or .mma"),
    ],
)
def test_a_mistake_is_explained(code, complaint):
    with pytest.raises(InvalidPtxError, match=complaint):
        PtxModule([kernel(f"{code};", ".const .b8 table[256];")]).translate("k")


@pytest.mark.parametrize(
    "code",
    [
        f"{MMA}.m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m3.f32 {FOUR}, {FOUR}, {TWO}, {FOUR}",
        f"ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {TWO}, [%r5]",
        f"stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%r5], {ONE}",
    ],
)
def test_a_newer_form_is_refused_by_name(code):
    with pytest.raises(UnsupportedError, match=r"the \.(kind::f8f6f4|m16n16|m16n8) form"):
        PtxModule([kernel(f"{code};")]).translate("k")


@pytest.mark.parametrize(
    ("instruction", "complaint"),
    [
        ("%a: i32, %b: i32 = mma 0:i32, 0:i32, 0:i32, 0:i32", "no valid product"),
        ("%a: i32, %b: i32 = mma.m8n8k3_s32_s8_s8_s32 0:i32, 0:i32, 0:i32, 0:i32", "no valid product"),
        ("%a: i32, %b: i32 = mma.m8n8k16_s32_s8_s8_s32 0:i32, 0:i32, 0:i32", "the operands should be"),
        ("%a, %b = mma.m8n8k16_s32_s8_s8_s32.up 0, 0, 0, 0", "only an f64 product"),
        ("%a: i32 = load_matrix.b16_l2l3l4_e0l0l0 0", "no layout"),
        ("%a: i32 = load_matrix.b16_l2l3l4e1_e0l0l1 0", "2 registers of 32 bits"),
        ("store_matrix.local.b16_l2l3l4_e0l0l1 0, 0:i32", "local memory holds no matrices"),
    ],
)
def test_the_verifier_finds_a_misuse(instruction, complaint):
    with pytest.raises(VerifyError, match=complaint):
        verify(parse_program(f"kernel @k() {{\n{instruction}\nexit\n}}"))


def spelled_out(form, is_sparse):
    m, k, types = describe(form)
    copies = 4 if form in QUADRUPLE else 1
    sizes = (m * 8, m * k // (1 + is_sparse), k * 8, m * 8)
    lists = []
    for type, size in zip(types, sizes, strict=True):
        registers = range(copies * size * min(width(type), 32) // 1024)
        lists.append("{" + ", ".join(f"%{'rd' if type == 'f64' else 'r'}{n}" for n in registers) + "}")
    return f"mma{'.sp' * is_sparse}.sync.aligned.{form} {', '.join(lists)}{', %r9, 0' * is_sparse};"


@pytest.mark.full
def test_the_tested_forms_are_valid_for_nvidias_assembler(tmp_path):
    ptxas = require_nvcc().replace("bin/nvcc", "bin/ptxas")
    products = [spelled_out(form, False) for form in DENSE + QUADRUPLE] + [
        spelled_out(form, True) for form in SPARSE
    ]
    modules = [kernel("\n".join(products))]
    modules += [product_kernel(*case.values, strides=[128] * 4) for case in CASES]
    for text in modules:
        (tmp_path / "k.ptx").write_text(text)
        result = run(ptxas, "-O0", "-arch=sm_90", "k.ptx", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
