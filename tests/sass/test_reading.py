"""Decoding, choosing and refusing, on cubins that are assembled by hand."""

import json

import pytest

from pobi.containers import find_code
from pobi.errors import NoPtxError, UnsupportedError
from pobi.front_end import open_module
from pobi.home import home
from pobi.ir import interpreter
from pobi.sass import SassModule, ampere
from pobi.sass.encoding import UnknownEncodingError, decode
from tests.containers import images
from tests.ptx.harness import Device
from tests.sass.cubins import EXIT, SQUARES, UNKNOWN, cubin, word
from tests.support.programs import cxx, link_flags, pobi, run_on_pobi

LAUNCHER = """
#include <cuda.h>
#include <cstdio>
int main(int, char** argv) {
  CUcontext context; CUmodule module; CUfunction kernel; CUdeviceptr out;
  void* arguments[] = {&out};
  int results[4];
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuModuleLoad(&module, argv[1]) || cuModuleGetFunction(&kernel, module, "k") ||
      cuMemAlloc(&out, sizeof results) ||
      cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr) ||
      cuMemcpyDtoH(results, out, sizeof results))
    return 1;
  for (int each : results) std::printf("%d ", each);
}"""


def fatbin(*cubins, ptx=None):
    entries = [images.entry(code, number, images.MACHINE_CODE, images.ZSTD) for number, code in cubins]
    return images.fatbin(*entries, *([images.entry(ptx)] if ptx else []))


@pytest.fixture
def squares(tmp_path):
    (tmp_path / "我的 k.cubin").write_bytes(cubin(k=SQUARES))
    return tmp_path / "我的 k.cubin"


def test_a_kernel_runs():
    assert Device(interpreter.run).run(SassModule(cubin(k=SQUARES), "it"), 4, block=4) == [5, 6, 9, 14]


def test_no_bit_that_the_table_does_not_describe_is_accepted():
    known = int.from_bytes(SQUARES[0], "little")
    for place in (*range(24, 72), *range(80, 105)):
        with pytest.raises(UnknownEncodingError, match=f"bit {place} of S2R"):
            decode(ampere.TABLE, known | 1 << place, 0)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ([SQUARES[0], UNKNOWN, EXIT], "kernel k, offset 0x10 of its sm_80 code: opcode 0x7ff"),
        ([word(0x919, {72: 0x99}), EXIT], "kernel k, offset 0x0 .* special register 0x99"),
        (SQUARES[:2], "kernel k, offset 0x20 .* no instruction there"),
    ],
)
def test_an_error_names_the_kernel_and_the_offset(code, message):
    module = SassModule(cubin(k=code, other=SQUARES), "it")
    assert module.translate("other")
    with pytest.raises(UnsupportedError, match=message):
        module.translate("k")


@pytest.mark.parametrize(("capability", "chosen"), [(75, 80), (80, 80), (86, 86), (87, 86), (120, 89)])
def test_the_cubin_suits_the_capability(capability, chosen):
    [code] = find_code(fatbin(*((each, cubin(each, k=SQUARES)) for each in (75, 80, 86, 89, 90))), "it")
    assert open_module(code, capability, lifts=True).index.architecture == chosen


def test_ptx_is_preferred():
    [code] = find_code(fatbin((80, cubin(k=SQUARES)), ptx=images.module(from_ptx=1)), "it")
    assert list(open_module(code, 80, lifts=True).interfaces) == ["from_ptx"]


def test_another_generation_is_refused():
    [code] = find_code(fatbin((90, cubin(90, k=SQUARES))), "it")
    with pytest.raises(NoPtxError, match="is for sm_90, where pobi lifts sm_80"):
        open_module(code, 80, lifts=True)


@pytest.mark.parametrize("is_fat", [False, True])
def test_a_program_needs_the_flag_even_with_a_warm_cache(is_fat, squares, tmp_path):
    program = cxx(LAUNCHER, tmp_path / "launcher", f"-I{home() / 'include'}", *link_flags("cuda"))
    if is_fat:
        squares.write_bytes(fatbin((80, squares.read_bytes())))
    assert run_on_pobi(program, squares, flags=["--lift-sass"]).stdout == "5 6 9 14 "
    refused = run_on_pobi(program, squares)
    assert refused.returncode == 1 and "--lift-sass" in refused.stderr and "licensing.md" in refused.stderr


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("check", "Found no problems"),
        ("compile --target=gfx1100", "k: "),
        ("inspect", "Parameter 0: int*, written"),
        ("decompile", "* tx + 5"),
    ],
)
@pytest.mark.sampled(2)
def test_a_command_needs_the_flag(command, shown, squares):
    lifted, refused = pobi(*command.split(), squares, "--lift-sass"), pobi(*command.split(), squares)
    assert lifted.returncode == 0 and shown in lifted.stdout + lifted.stderr, lifted.stdout + lifted.stderr
    assert "--lift-sass" in refused.stdout + refused.stderr and shown not in refused.stdout + refused.stderr


def test_disassembling(tmp_path):
    (tmp_path / "k.cubin").write_bytes(cubin(k=[UNKNOWN, *SQUARES]))
    listing = pobi("inspect", tmp_path / "k.cubin", "--lift-sass", "--disassemble").stdout
    assert (
        "0000  unknown (opcode 0x7ff)" in listing and "0030  IMAD.WIDE R2, PT, R0, R2, c[0][0x160]" in listing
    )


@pytest.mark.parametrize("padding", [0, 70_000])
def test_check_names_what_cannot_be_lifted(padding, tmp_path):
    (tmp_path / "k.cubin").write_bytes(cubin(k=[SQUARES[0], UNKNOWN], other=[EXIT] * (1 + padding)))
    report = json.loads(pobi("check", tmp_path / "k.cubin", "--lift-sass", "--json").stdout)
    [problem] = report["problems"]
    assert (problem["kind"], problem["subject"], problem["example"]["line"]) == (
        "machine_code",
        "opcode 0x7ff",
        16,
    )
    assert (report["totals"]["kernels"], report["totals"]["kernels_refused"]) == (2, 1)
