"""Runs each CASE of programs/gpu.cu on OpenCL's CPU device, and on the emulated AMD card."""

import re

import pytest

from tests.api.test_programs import cases
from tests.devices.conftest import PROGRAMS
from tests.support import amd, opencl
from tests.support.programs import pobi, run

# What a case writes, as (stdout, a pattern for stderr). All others must be silent.
OUTPUT = {
    "kernels_print_and_allocate": ("b 0\nc 0\nc 1\nb 0\n", ""),
    "too_much_output_is_reported": ("", r"pobi: kernels printed more .*cudaLimitPrintfFifoSize.*\n"),
    "a_fault_names_its_kernel_and_lasts_until_a_reset": ("", r"pobi: kernel fail\(\): .* a trap\n"),
    "a_larger_stack_compiles_a_recursive_kernel_again": ("", r"pobi: kernel recurse.* stack overflowed.*\n"),
    "missing_features_agree_with_the_attributes": (
        "",
        r"pobi: sharing device memory between processes is not supported on .*\n"
        r"(pobi: (virtual|managed|access).* is not supported on .*\n)*",
    ),
    "doubles_need_the_device_to_have_them": ("", r"pobi: kernel \w*divide.* needs double precision.*\n"),
}
SPECIAL = ("doubles_need_the_device_to_have_them", "name_the_device")
CASES = [case for case in cases(PROGRAMS / "gpu.cu") if case not in SPECIAL]
# The emulated card has the stricter memory, so it runs every case, and OpenCL those that concern its driver.
ABOUT_THE_DRIVER = (
    "pointers_in_device_memory_lead_anywhere",
    "pitched_copies_and_fills_touch_only_their_rows",
    "fills_of_words_and_overlapping_copies",
    "a_fault_names_its_kernel_and_lasts_until_a_reset",
    "missing_features_agree_with_the_attributes",
)


def on_opencl(**settings):
    return {"POBI_DEVICE": "opencl:0", "OCL_ICD_VENDORS": opencl.driver_library(), **settings}


def check(program, case, environment):
    result = run(program, case, env=environment)
    stdout, stderr = OUTPUT.get(case, ("", ""))
    assert (result.returncode, result.stdout) == (0, stdout), result.stderr
    assert re.fullmatch(stderr, result.stderr)


@pytest.mark.parametrize("wave", [32, pytest.param(64, marks=pytest.mark.full)])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.sampled(2)
def test_on_the_emulated_card(gpu_program, case, wave):
    check(gpu_program, case, {"POBI_DEVICE": "amd:0", **amd.environment(wave)})


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=() if case in ABOUT_THE_DRIVER else pytest.mark.full) for case in CASES]
)
def test_on_opencl(gpu_program, case):
    check(gpu_program, case, on_opencl())


@pytest.mark.parametrize(
    "memory", ["coarse-svm", *(pytest.param(name, marks=pytest.mark.full) for name in ("svm", "addresses"))]
)
def test_other_ways_to_address_memory(gpu_program, memory):
    environment = on_opencl(POBI_OPENCL_MEMORY=memory)
    if "unusable" in pobi("devices", env=environment).stdout:
        pytest.skip(f"this OpenCL driver does not offer {memory}")
    for case in ABOUT_THE_DRIVER:
        check(gpu_program, case, environment)


def test_a_kernel_that_needs_doubles_is_named(gpu_program):
    check(gpu_program, "doubles_need_the_device_to_have_them", on_opencl(POBI_OPENCL_WITHOUT="fp64"))


@pytest.mark.full
def test_features_to_leave_unused_are_checked():
    assert ":fp" not in pobi("doctor", env=on_opencl(POBI_OPENCL_WITHOUT="fp16, fp64")).stdout
    report = pobi("doctor", env=on_opencl(POBI_OPENCL_WITHOUT="fp64,subgroups")).stdout
    assert 'POBI_OPENCL_WITHOUT names "subgroups"' in " ".join(report.split())


def test_a_warm_run_compiles_nothing(gpu_program, cold_cache):
    """A binary that the driver built would be stored, by a worker that would write the entry anew."""

    def entries():
        return {path.name: path.stat().st_ino for path in (cold_cache / "v1").iterdir()}

    check(gpu_program, "pointers_in_device_memory_lead_anywhere", on_opencl())
    stored = entries()
    assert sum(b"// options:" in (cold_cache / "v1" / name).read_bytes()[:100] for name in stored) == 1
    assert len(stored) == 4  # the compiler's identity, the index, the source and the binary
    check(gpu_program, "pointers_in_device_memory_lead_anywhere", on_opencl())
    assert entries() == stored
