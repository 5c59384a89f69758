"""Reading text, the index, initialisers and constant expressions."""

import struct

import pytest

from pobi.errors import InvalidPtxError
from pobi.ir.interface import KernelInterface, Parameter, Relocation
from pobi.ir.ops import Op
from pobi.ir.printer import print_program
from pobi.ir.types import Space, Type
from pobi.ptx import PtxModule
from tests.ptx.harness import HEADER, kernel

DEBUG_PTX = """// Généré par 编译器 { " ;
.version 8.8
.target sm_120a, debug
.address_size 64
.file 1 "C:\\\\用户 // {dir};\\\\a.cu", 1700000000, 123
.pragma "nounroll";
/* a comment
   with .entry ghost() { */
.visible .entry k(.param .u64 .ptr .global .align 16 out)
.maxntid 64, 2 .minnctapersm 2 .pragma "nounroll";
{
    .reg .b64 %rd1<2>;
    .loc 1 2 0
$L__func_begin0:
    .loc 1 7 3, function_name $L__info_string0+4, inlined_at 1 2 0
    ld.param.u64 %rd11, [out];  // }
    .pragma "used_bytes_mask 15";
    st.global.u32 [%rd11], 5;
    ret;
}
.section .debug_str
{
$L__info_string0:
.b8 95,90,0
.b32 .debug_abbrev
}
.section .debug_macinfo { }
"""


def variables(declarations):
    return {variable.name: variable for variable in PtxModule([HEADER + declarations]).index.variables}


def test_debug_directives_are_skipped_and_lines_are_kept():
    module = PtxModule([DEBUG_PTX])
    assert module.index.kernels == (KernelInterface("k", (Parameter(0, 8, 8, "u64"),), max_threads=128),)
    assert (module.index.ptx_version, module.index.architecture) == ((8, 8), 120)
    [store] = [instr for instr in module.translate("k").kernel.instructions() if instr.op is Op.STORE]
    assert "st.global" in DEBUG_PTX.splitlines()[store.line - 1]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]
)
def test_files_read_the_same_however_they_are_saved(encoding, newline):
    saved = (DEBUG_PTX.replace("\n", newline) + "\0\0").encode(encoding)
    clean, other = (PtxModule([source]).translate("k") for source in (DEBUG_PTX, saved))
    assert print_program(other) == print_program(clean)
    assert other.kernel.entry.instrs[0].line == clean.kernel.entry.instrs[0].line


def test_parameters_are_aligned():
    source = f"""{HEADER}.entry a(.param .u8 c, .param .f64 d, .param .align 16 .b8 s[20], .param .f32 f)
                 .reqntid 8, 4 {{ ret; }} .entry b {{ ret; }} .extern .entry c();"""
    first, second = PtxModule([source]).index.kernels
    assert first.parameters == (
        Parameter(0, 1, 1, "u8"),
        Parameter(8, 8, 8, "f64"),
        Parameter(16, 20, 16),
        Parameter(36, 4, 4, "f32"),
    )
    assert (first.required_block, second) == ((8, 4, 1), KernelInterface("b"))


def test_variables_have_places_and_attributes():
    found = variables(
        """.global .u32 a, b[3]; .const .b8 c[3]; .const .align 8 .f32 d; .shared .u32 s;
           .visible .global .attribute(.managed) .v2 .f64 m; .global .samplerref t; .extern .global .u32 e;"""
    )
    assert {name: (item.space, item.place, item.size, item.managed) for name, item in found.items()} == {
        "a": (Space.GLOBAL, 0, 4, False),
        "b": (Space.GLOBAL, 1, 12, False),
        "c": (Space.CONSTANT, 0, 3, False),
        "d": (Space.CONSTANT, 8, 4, False),
        "m": (Space.GLOBAL, 2, 16, True),
    }


@pytest.mark.parametrize(
    ("declaration", "size", "content"),
    [
        (".s16 x[] = {-1, 2}", 4, struct.pack("2h", -1, 2)),
        (".u8 x[3][2] = {{1}, {2, 3}}", 6, bytes([1, 0, 2, 3])),
        (".u8 x[][2] = {{1, 2}, {}, {3}}", 6, bytes([1, 2, 0, 0, 3])),
        (".v2 .u16 x[1] = {{1, 2}}", 4, struct.pack("2H", 1, 2)),
        (".f32 x[4] = {1, .5, -0f3F800000, 0d4000000000000000}", 16, struct.pack("4f", 1, 0.5, -1, 2)),
        (".f64 x[2] = {1e-3, 0F3F800000}", 16, struct.pack("2d", 1e-3, 1)),
        (".f32 x[2] = {0f7FA00001, 1e99}", 8, struct.pack("2I", 0x7FA00001, 0x7F800000)),
        (".u8 x[2] = {0xFF00(0x1234), 0xFF(7 + 1)}", 2, bytes([0x12, 8])),
        (f".b8 x[] = {{{', '.join(map(str, range(200)))}}}", 200, bytes(range(200))),
        (f".u16 x[99] = {{{'300, ' * 50}010}}", 198, struct.pack("51H", *[300] * 50, 8)),
        (f".f32 x[] = {{{'3,' * 50}4}}", 204, struct.pack("51f", *[3] * 50, 4)),
    ],
)
def test_initialisers(declaration, size, content):
    variable = variables(f".global {declaration};")["x"]
    assert (variable.size, variable.initializer) == (size, content)


def test_addresses_in_initialisers():
    found = variables(
        """.const .u32 pad[3]; .const .u32 c[2]; .global .u32 g[4]; .func f() { ret; }
           .global .u64 p[5] = {generic(g)+4, g, generic(c), c+4, f};
           .global .u8 bytes[3] = {9, 0xFF00(generic(g)+8), 0xFF0000(f)};"""
    )
    assert found["p"].relocations == (Relocation(0, "g", 4), Relocation(8, "g"), Relocation(16, "c"))
    *_, offset_in_bank, function_id = struct.unpack("5Q", found["p"].initializer)
    assert offset_in_bank == 16
    assert function_id and function_id % 16 == 0
    assert found["bytes"].relocations == (Relocation(1, "g", 8, size=1, first_byte=1),)
    assert found["bytes"].initializer == bytes([9, 0, function_id >> 16 & 0xFF])


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - 010 + 0b11 + 0x10U", 18),
        ("(1 << 4 | 3) & ~1 ^ 0x100", 0x112),
        ("-7 / 2", -3),
        ("-8 >> 1", -4),
        ("(.u64) -8 >> 61", 7),
        ("-1 % 10", 5),
        ("(-1 < 1) + 2 * (-1 < 1U)", 1),
        ("!0 && (0 || 2.5 > 2) ? WARP_SZ : 1", 32),
        ("0xFFFFFFFFFFFFFFFF / 2", 2**63 - 1),
    ],
)
def test_constant_expressions(expression, value):
    assert variables(f".global .s64 x = {expression};")["x"].initializer == struct.pack("q", value)


def test_variables_declared_in_a_body_belong_to_the_module(device):
    other = ".func f() { .global .u32 kept = 1; ret; }"
    body = """.global .u32 kept = 2; .const .u32 fixed = 3;
              ld.global.u32 %r1, [kept]; ld.const.u32 %r2, [fixed]; st.v2.u32 [%out], {%r1, %r2};"""
    assert device.run(kernel(body, other), 2) == [2, 3]


def test_only_what_a_kernel_reaches_is_parsed():
    module = PtxModule([kernel("ret;", ".global .u32 unused; .entry broken() { this is not PTX }")])
    program = module.translate("k")
    assert (list(program.functions), program.variables) == (["k"], [])
    with pytest.raises(InvalidPtxError):
        module.check()


def test_address_arithmetic_stays_plain():
    body = "setp.eq.u32 %p1, %t, 0; @%p1 shl.b64 %mine, %mine, 2; ld.f32 %f1, [%mine]; st.f32 [%out], %f1;"
    [block] = PtxModule([kernel(body)]).translate("k").kernel.blocks
    ops = [str(instr.op) for instr in block.instrs]
    assert " ".join(ops) == "load special zext zext mul add eq shl select load store exit"
    assert block.instrs[7].args[1].bits == 2
    assert block.instrs[9].result.type is Type.F32


OLD_PTX = """.version 1.4
.target sm_10, map_f64_to_f32
# 3 "old.cu"
@@DWARF .byte 0x1, 0x11
.entry k (.param .u64 out)
{
    .reg .u32 %r<2>; .reg .u64 %rd<1>; .reg .f32 %f<2>; .reg .pred %p;
    #line 7 "old.cu"
    ld.param.u64 %rd0, [out];
    cvt.s32.u16 %r0, %ntid.x; st.global.u32 [%rd0+0], %r0;
    ld.global.f32 %f0, [%rd0+4]; mad.f32 %f1, %f0, 1.0, %f0; st.global.f32 [%rd0+4], %f1;
    set.eq.u32.f32 %r1, %f0, 0.0; st.global.u32 [%rd0+8], %r1;
    exit;
$end:
}
"""


@pytest.mark.parametrize(("target", "expected"), [("sm_10", [1, 0, 0xFFFFFFFF]), ("sm_20", [1, 6, 0])])
def test_the_oldest_targets_flush_subnormals_unasked(device, target, expected):
    assert device.run(OLD_PTX.replace("sm_10", target), [0, 3, 0]) == expected


TRITON_PTX = """.version 8.7
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 global_smem[];
.visible .entry k(.param .u64 .ptr .global .align 1 k_param_0)
.reqntid 2
{
    .reg .pred %p<2>; .reg .b32 %r<3>; .reg .b64 %rd<3>;
    .loc 1 10 0 // add.py:10:0
$L__func_begin0:
    ld.param.b64 %rd1, [k_param_0];
    mov.u32 %r1, %tid.x; setp.eq.b32 %p1, %r1, 1; mad.wide.s32 %rd2, %r1, 4, %rd1;
    .loc 2 261 15, function_name $L__info_string0, inlined_at 1 12 20 // standard.py:261:15 @[ add.py:12:20 ]
    // begin inline asm
    mov.u32 %r2, 0x0;
    @%p1 ld.global.b32 { %r2 }, [ %rd2 + 0 ];
    // end inline asm
    add.s32 %r2, %r2, 5;
    st.global.b32 [ %rd2 + 0 ], { %r2 };
    ret;
$L__func_end0:
}
    .file 1 "/home/add.py"
    .file 2 "/triton/standard.py"
    .section .debug_info
    {
.b32 38 // Length of Unit {
.b32 .debug_abbrev
.b64 $L__func_begin0
.b32 $L__func_end0-$L__func_begin0
    }
    .section .debug_macinfo { }
"""


def test_ptx_in_the_style_of_triton(device):
    assert device.run(TRITON_PTX, [1, 2], block=2) == [5, 7]
