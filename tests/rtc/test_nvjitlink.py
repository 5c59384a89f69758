import pytest

from tests.containers import images
from tests.rtc.libraries import Linker, Program, answer_of_image
from tests.support.programs import cxx

HEAD = ".version 7.0\n.target sm_80\n.address_size 64\n"
DEFINES = (HEAD + ".visible .global .u32 value = 42;").encode()
USES = (
    HEAD
    + """.extern .global .u32 value;
.extern .func never_called();
.extern .shared .b8 dynamic[];
.visible .entry answer(.param .u64 out) {
  .reg .b32 x; .reg .b64 p;
  mov.u64 p, dynamic; ld.param.u64 p, [out]; ld.global.u32 x, [value]; st.u32 [p], x;
  ret;
}"""
).encode()


@pytest.fixture
def linker():
    return Linker("-arch=sm_80", "-O3", "-Xptxas=-v")


def test_ptx_and_linked_images_are_linked(linker, tmp_path):
    inner = Linker("-arch=sm_80")
    assert [inner.add(Linker.PTX, DEFINES + b"\0", "defines"), inner.call("Complete")] == ["SUCCESS"] * 2
    assert inner.text("LinkedPtx") == DEFINES.decode()
    host_only = cxx("int host;", tmp_path / "host.o", "-c")

    assert linker.add(Linker.PTX, USES, "uses") == "SUCCESS"
    assert linker.add(Linker.CUBIN, inner.output("LinkedCubin"), "inner") == "SUCCESS"
    assert linker.call("AddFile", Linker.OBJECT, bytes(host_only)) == "SUCCESS"
    assert (linker.call("Complete"), linker.log) == ("SUCCESS", "")
    assert answer_of_image(linker.output("LinkedCubin"), tmp_path) == 42


def test_our_lto_ir_is_linked(tmp_path):
    linker = Linker("-arch=sm_80", "-lto")
    for source in (
        '__device__ int twice(int); extern "C" __global__ void answer(int* out) { *out = twice(4); }',
        "__device__ int twice(int x) { return 2 * x; }",
    ):
        source += "static __global__ void own() {} static __device__ int state;"
        program = Program(source, expressions=["own", "&state"]).built("-dlto")
        assert linker.add(Linker.LTOIR, program.output("LTOIR"), "") == "SUCCESS"
    assert linker.call("Complete") == "SUCCESS"
    assert answer_of_image(linker.output("LinkedCubin"), tmp_path) == 8


def test_a_void_function_may_be_declared_with_a_result(linker, tmp_path):
    for source in (
        'extern "C" { __device__ void* set(int*); __global__ void answer(int* out) { set(out); } }',
        'extern "C" __device__ void set(int* out) { *out = 9; }',
    ):
        assert linker.add(Linker.LTOIR, Program(source).built("-dlto").output("LTOIR"), "") == "SUCCESS"
    assert linker.call("Complete") == "SUCCESS"
    assert answer_of_image(linker.output("LinkedCubin"), tmp_path) == 9


def test_an_undefined_symbol_is_named(linker):
    linker.add(Linker.PTX, USES, "uses.ptx")
    assert linker.call("Complete") != "SUCCESS"
    assert "uses.ptx line 4: undefined reference to `value`" in linker.log
    assert "never_called" not in linker.log


def test_a_duplicate_symbol_is_named(linker):
    for name in ("one.ptx", "two.ptx"):
        linker.add(Linker.PTX, DEFINES, name)
    assert linker.call("Complete") != "SUCCESS"
    assert "two.ptx line 4: `value` is also defined" in linker.log


@pytest.mark.parametrize(
    ("data", "status", "message"),
    [
        ((HEAD + ".entry f() { nonsense; }").encode(), "PTX_COMPILE", "nonsense"),
        (b"\xed\x43\x4e\x7f" + bytes(60), "INVALID_INPUT", "LTO IR"),
        (images.fatbin(images.machine_code(80)), "INVALID_INPUT", "holds no PTX"),
        (b"\x01\x02\x03", "UNRECOGNIZED_INPUT", "not GPU code"),
    ],
    ids=["malformed", "lto", "machine code", "junk"],
)
def test_an_input_that_cannot_be_taken_is_explained(linker, data, status, message):
    assert linker.add(Linker.FATBIN, data, "the.input") == status
    assert "the.input" in linker.log
    assert message in linker.log


def test_options_are_checked():
    assert Linker().status == "MISSING_ARCH"
    assert Linker("-arch=gfx900").status == "UNRECOGNIZED_ARCH"
    refused = Linker("-arch=sm_80", "-fast")
    assert (refused.status, refused.log) == ("UNRECOGNIZED_OPTION", "error: unknown option -fast\n")
