"""The self-checking programs on OpenCL's CPU device, and on the emulated gfx1100 in both wave sizes."""

import re

import pytest

from tests.acceptance.suite import PROGRAMS, check
from tests.support import amd, opencl
from tests.support.programs import run_on_pobi

DEVICES = ("opencl", "wave32", "wave64")
QUICK = ("flow_exit_before_barrier", "sync_spin_waits", "warp_collectives")


def run_on(device, program):
    if device == "opencl":
        name, environment = "opencl:0", {"OCL_ICD_VENDORS": opencl.driver_library()}
    else:
        name, environment = "amd:0", amd.environment(int(device.removeprefix("wave")))
    return run_on_pobi(program, flags=("--device", name), env=environment, timeout=900)


def stops_at_virtual_memory(result):
    """Excluded: aliasing. It is the program's last part, and any earlier failure would have been printed."""
    assert re.fullmatch(r"line \d+: cuMemAddressReserve\(.*\): status 801\nFAIL\n", result.stdout)
    assert "virtual memory management is not supported on amd:0" in result.stderr


def crashes_at_each_fault(result):
    """Excluded: recovery from faults. The driver runs kernels in the program's own threads, unguarded."""
    assert re.fullmatch(r"(line \d+: (store to|load from) .*: got (11|139) .*\n){4}FAIL\n", result.stdout)


def recovers_in_the_runtimes_words(result):
    assert (result.returncode, result.stdout) == (0, "PASS\n"), result.stderr
    assert re.search(r"kernel poke\(.*AMD's runtime failed", result.stderr)


EXCEPTIONS = {
    ("api_driver", "wave32"): stops_at_virtual_memory,
    ("api_driver", "wave64"): stops_at_virtual_memory,
    ("fault_wild_pointer", "opencl"): crashes_at_each_fault,
    ("fault_wild_pointer", "wave32"): recovers_in_the_runtimes_words,
    ("fault_wild_pointer", "wave64"): recovers_in_the_runtimes_words,
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.full) for name in PROGRAMS]
)
@pytest.mark.sampled(2)
def test_program_passes(build, build_cuda, name, device):
    result = run_on(device, build(build_cuda, name, "static"))
    if (name, device) in EXCEPTIONS:
        EXCEPTIONS[name, device](result)
    else:
        check(name, result)
