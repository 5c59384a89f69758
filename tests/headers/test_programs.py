"""Programs that check device code against the host's own arithmetic."""

import string
from pathlib import Path

import pytest

from tests.support.programs import pobi_nvcc, run_on_pobi

PROGRAMS = Path(__file__).parent / "programs"


def output_of(program):
    result = run_on_pobi(program)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "name", ["intrinsics", "groups", "dialect", "habits", pytest.param("barriers", marks=pytest.mark.full)]
)
@pytest.mark.sampled(2)
def test_device_code_agrees_with_the_host(build_cuda, name, tmp_path):
    assert output_of(build_cuda(PROGRAMS / f"{name}.cu", tmp_path / name)) == "PASS\n"


def test_the_standard_library_works_in_device_code(build_cuda, tmp_path):
    program = build_cuda(PROGRAMS / "library.cu", tmp_path / "library", "--expt-relaxed-constexpr")
    assert output_of(program) == "device 5 2.5 text\nPASS\n"


def test_short_macros_leave_the_headers_alone(tmp_path):
    headers = ["cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cooperative_groups.h", "mma.h"]
    source = "".join(f"#include <{header}>\n" for header in headers) + "__global__ void k(int* p) { *p = N; }"
    macros = [f"-D{letter}=77" for letter in string.ascii_uppercase]
    assert ", 77;" in pobi_nvcc(source, tmp_path / "k.ptx", "-ptx", *macros).read_text()


def test_old_code_runs(tmp_path):
    program = pobi_nvcc(PROGRAMS / "old_code.cu", tmp_path / "old", "-arch=sm_70", "-lcuda")
    assert output_of(program) == "PASS\n"


@pytest.mark.full
@pytest.mark.parametrize("name", ["intrinsics", "groups", "barriers", "library", "dialect", "habits"])
def test_unoptimised_code_runs(name, tmp_path):
    assert output_of(pobi_nvcc(PROGRAMS / f"{name}.cu", tmp_path / name, "-G")).endswith("PASS\n")


def test_profiler_ranges_build_and_do_nothing(tmp_path):
    source = """#include <nvtx3/nvToolsExt.h>
    int main() {
      nvtxRangePushA("step");
      nvtxMarkW(L"here");
      return nvtxRangePop() != NVTX_NO_PUSH_POP_TRACKING;
    }"""
    assert output_of(pobi_nvcc(source, tmp_path / "ranges", "-lnvToolsExt")) == ""


@pytest.mark.full
@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("copy.h", "thrust::get<0>(thrust::make_tuple(thrust::make_pair(1, 2))).second"),
        ("device_vector.h", "thrust::make_constant_iterator(2)[std::cout.good()]"),
    ],
)
def test_thrust_s_headers_bring_what_they_do_in_cuda_13(build_cuda, header, value, tmp_path):
    source = f"#include <thrust/{header}>\nint main() {{ return {value} != 2; }}"
    assert output_of(build_cuda(source, tmp_path / "app")) == ""
