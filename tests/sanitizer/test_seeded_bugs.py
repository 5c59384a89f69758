"""Each seeded bug gets its report, and its correct twin gets none."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.programs import nvcc, pobi_nvcc, run, run_on_pobi

FOLDER = Path(__file__).parent
ERROR_STATUS = 66


class Bug(NamedTuple):
    """`title` starts a report that names the marked `lines` and has the `details`."""

    title: str
    lines: str
    details: tuple[str, ...] = ()
    error: str = "cudaErrorIllegalAddress"
    count: int | None = None


def race(kind, lines, *details, severity="error"):
    return Bug(f"{severity}: {kind} race in shared memory", lines, details, "cudaSuccess")


def deadlock(title, lines, *details):
    return Bug(f"error: deadlock: {title}", lines, details, "cudaErrorLaunchFailure")


def access(title, line, *details, **fields):
    return Bug(f"error: {title}", line, details, **fields)


MISALIGNED = {"error": "cudaErrorMisalignedAddress"}
FAILED = {"error": "cudaErrorLaunchFailure"}
WRITE = "out-of-bounds write of 4 bytes in"

MEMORY_BUGS = {
    "past_the_end": access(
        f"{WRITE} global memory",
        "scale",
        "in kernel scale(float*, int)",
        "by thread (232, 0, 0) of block (3, 0, 0)",
        "is 0 bytes past the end of the allocation of 4000 bytes",
        count=24,
    ),
    "one_byte_past": access("out-of-bounds write of 1 byte", "poke", "allocation of 13 bytes"),
    "before_the_start": access("out-of-bounds read", "peek", "is 12 bytes before the allocation of 32 bytes"),
    "far_past": access("out-of-bounds read", "peek", "is 40000 bytes past the end of the allocation of 32"),
    "straddling": access("out-of-bounds write of 16 bytes", "poke", "runs 8 bytes past the end"),
    "misaligned": access("misaligned read of 4 bytes", "peek", "no multiple of 4", **MISALIGNED),
    "misaligned_vector": access("misaligned write of 16 bytes", "poke", "no multiple of 16", **MISALIGNED),
    "null_pointer": access("null-pointer read", "peek", "the address 0xc "),
    "wild_pointer": access("wild-pointer read", "peek", "0xdead00000000beec"),
    "host_pointer": access("host-pointer write", "poke", "host memory that is not registered"),
    "host_pointer_near_parameters": access("host-pointer write", "beside"),
    "managed": access(WRITE, "poke", "managed allocation of 40 bytes"),
    "pinned": access(WRITE, "poke", "pinned allocation of 40 bytes"),
    "pool": access(WRITE, "poke", "is 0 bytes past the end of the allocation of 40 bytes"),
    "unmapped": access("unmapped write", "poke", "is reserved"),
    "after_free": access("use-after-free read", "peek", "is 8 bytes into the freed allocation of 400 bytes"),
    "after_free_async": access("use-after-free write", "poke", "freed allocation of 400 bytes"),
    "heap_overrun": access("out-of-bounds", "heap_write", "device-malloc block of 40 bytes", count=2),
    "heap_after_free": access("use-after-free", "heap_stale", "freed device-malloc block"),
    "heap_double_free": access("double free", "heap_again", **FAILED),
    "heap_inner_free": access("invalid free", "heap_free", "is 4 bytes into", **FAILED),
    "variable": access(f"{WRITE} global memory", "variable", "past the end of `table` (40 bytes)"),
    "constant": access("out-of-bounds read of 4 bytes in constant", "constant", "`weights` (16 bytes)"),
    "shared": access(f"{WRITE} shared memory", "shared", "past the end of `first` (32 bytes)"),
    "dynamic_shared": access(f"{WRITE} shared memory", "dynamic", "dynamic shared memory (12 bytes)"),
    "local": access("out-of-bounds", "local", "in local memory"),
    "parameter": access("out-of-bounds read of 4 bytes in parameter space", "parameter"),
    "generic_shared": access(f"{WRITE} shared memory", "generic", "0 bytes past the end of the block's"),
    "generic_local": access(f"{WRITE} local memory", "generic", "past the end of the thread's local memory"),
    "atomic": access("out-of-bounds atomic update", "atomic", count=64),
    "unended_text": access("out-of-bounds read", "say", "allocation of 8 bytes"),
    "endless_search": access("out-of-bounds read", "seek"),
    "lost_signal": access("out-of-bounds volatile write", "signal"),
    "matrix_rows": access("misaligned matrix row", "rows", count=8, **MISALIGNED),
}

THREAD_BUGS = {
    "no_barrier_after_write": race(
        "write-read", "fill take", "write of 4 bytes by thread (0, 0, 0)", "by thread (32, 0, 0)", "`slots`"
    ),
    "no_barrier_after_read": race("read-write", "take fill"),
    "different_values": race("write-write", "one_slot"),
    "parts_of_a_word": race("write-read", "byte word", "write of 1 byte", "by thread (63, 0, 0)"),
    "outside_the_mask": race("write-read", "half_fill half_take", "thread (16, 0, 0)", "__syncwarp()"),
    "old_lockstep_code": race("write-read", "lockstep_write lockstep_read", severity="warning"),
    "atomics_before_clearing": race("write-write", "clear count", "atomic update"),
    "flag_without_fence": race("write-read", "send receive", "by thread (1, 0, 0)"),
    "no_lock": race("write-write", "total"),
    "arrival_before_write": race("write-read", "produce consume"),
    "uncounted_barriers_differ": deadlock("threads wait for shared memory", "uncounted number_zero"),
    "named_barriers_differ": deadlock("threads wait for shared memory", "first_number"),
    "named_barrier_never_fills": deadlock("threads wait for shared memory", "named_wait", "and 31 others"),
    "mbarrier_never_fills": deadlock("threads wait for shared memory", "phase_wait", "and 63 others"),
    "different_barriers": deadlock(
        "threads wait at different barriers",
        "one_barrier other_barrier",
        "thread (0, 0, 0) and 39 others",
        "thread (40, 0, 0) and 19 others",
    ),
    "mask_too_wide": deadlock("a warp operation", "shuffle after_shuffle", "with mask 0xffffffff"),
    "flag_never_set": deadlock("threads wait for shared memory", "poll after_poll", "(0, 0, 0): polling"),
}

BUGS = {"memory": MEMORY_BUGS, "threads": THREAD_BUGS}
BUILDS = [
    pytest.param((pobi_nvcc, "-lineinfo"), id="pobi"),
    pytest.param((pobi_nvcc, "-G"), id="pobi-debug", marks=pytest.mark.full),
    pytest.param((nvcc, "-lineinfo"), id="nvcc", marks=pytest.mark.full),
    pytest.param((nvcc, "-G"), id="nvcc-debug", marks=pytest.mark.full),
]


@pytest.fixture(scope="module", params=BUILDS)
def sanitized(request, tmp_path_factory, driver_folder):
    """Runs one of the programs under the sanitizer."""
    compiler, flag = request.param

    @functools.cache
    def build(name):
        output = tmp_path_factory.mktemp(name) / name
        return compiler(FOLDER / f"{name}.cu", output, flag, f"-L{driver_folder}", "-lcuda")

    def run_program(name, *arguments):
        if compiler is nvcc:
            return run_on_pobi(build(name), *arguments, flags=["--sanitize"])
        return run(build(name), *arguments, env={"POBI_SANITIZE": 1})

    return run_program


def marked_place(program, mark):
    lines = (FOLDER / f"{program}.cu").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// @{mark}")]
    return rf"{program}\.cu:{number}\b"


@pytest.mark.parametrize("program", BUGS)
def test_correct_twins_print_nothing(sanitized, program):
    result = sanitized(program)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(("program", "name"), [(program, name) for program in BUGS for name in BUGS[program]])
def test_bug_is_reported(sanitized, program, name):
    bug = BUGS[program][name]
    result = sanitized(program, name)
    *reports, summary = re.split(r"^pobi: ", result.stderr, flags=re.MULTILINE)[1:]
    places = [marked_place(program, mark) for mark in bug.lines.split()]
    assert any(
        report.startswith(bug.title)
        and all(re.search(place, report) for place in places)
        and all(detail in report for detail in bug.details)
        for report in reports
    ), result.stderr
    assert summary.startswith("the sanitizer found")
    assert bug.count is None or f"error, {bug.count} times" in summary
    assert result.stdout == f"{name}: {bug.error}\n"
    assert result.returncode == (ERROR_STATUS if bug.title.startswith("error") else 0)


def test_kernel_still_queued_at_exit_is_checked(sanitized):
    result = sanitized("memory", "exit_without_waiting")
    assert result.returncode == ERROR_STATUS
    assert "out-of-bounds write" in result.stderr


def test_failing_program_keeps_its_own_status(sanitized):
    result = sanitized("memory", "own_status")
    assert result.returncode == 3
    assert "the sanitizer found 1 error and 0 warnings" in result.stderr
