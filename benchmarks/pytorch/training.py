"""Checks that the examples train as they do on the CPU, and that their kernels compile for AMD."""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import rocm
from benchmarks.building import BenchmarkError
from benchmarks.peers.intel_runtime import use_intel_runtime
from pobi.capture.reader import open_trace, read_data
from pobi.capture.records import Launch, Process
from pobi.containers import find_code
from pobi.errors import PobiError
from pobi.ptx import PtxModule
from pobi.targets.amdgpu import compiler as amdgpu
from pobi.targets.gpu.options import GpuOptions

from .runs import EXAMPLES, Training, train

STEPS, SMALL_STEPS = 20, 3
TOLERANCE = 2e-3  # of the largest loss. Adam makes whole steps of the rounding errors in tiny gradients.
AMD_TARGETS = ("gfx1100", "gfx942")

Verdict = tuple[bool, str]


def _agreement(ours: Training, theirs: Training) -> Verdict:
    wanted = np.array(theirs.losses)
    got = np.array(ours.losses[: len(wanted)])
    error = float(np.abs(got - wanted).max() / np.abs(wanted).max())
    losses = f"{len(got)} losses, from {got[0]:.4f} to {got[-1]:.4f}"
    return error <= TOLERANCE, f"{losses}, differ from the CPU's by {error:.1e}"


def on_the_cpu_device(example: str) -> Iterator[Verdict]:
    """PPO goes on for longer, so that its reward can be seen to rise."""
    ours = train(example, "cuda", *(() if example == "ppo" else ("--steps", STEPS)), POBI_DEVICE="cpu")
    yield _agreement(ours, train(example, "cpu", "--steps", STEPS))
    if ours.rewards:
        first, last = statistics.mean(ours.rewards[:2]), statistics.mean(ours.rewards[-2:])
        yield last > first + 0.1, f"the reward went from {first:.3f} to {last:.3f}"


def on_opencl(example: str) -> Iterator[Verdict]:
    use_intel_runtime("host")
    device = {"POBI_DEVICE": "opencl:0", "OCL_ICD_VENDORS": os.environ["OCL_ICD_FILENAMES"]}
    options = "--small", "--steps", SMALL_STEPS
    yield _agreement(train(example, "cuda", *options, **device), train(example, "cpu", *options))


def for_amd(example: str) -> Iterator[Verdict]:
    """The kernels are those of a run that uses the libraries' portable kernels, as a GPU does."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"POBI_TRACE": folder, "POBI_TRACE_EACH": "0", "POBI_LIBRARIES": "portable"}
        train(example, "cuda", "--steps", 2, POBI_DEVICE="cpu", **settings)
        (process,) = open_trace(Path(folder))
        launches = {(each.kernel, each.block): each for each in process.launches}
        failures = list(_amd_failures(process, list(launches.values())))
    done = "compiled, and read by comgr," if rocm.library_folder() else "compiled"
    summary = f"{len(launches)} kernels and block shapes {done} for {' and '.join(AMD_TARGETS)}"
    yield not failures, "\n".join(failures) or summary


def _amd_failures(process: Process, launches: list[Launch]) -> Iterator[str]:
    launches.sort(key=lambda launch: launch.kernel.module.number)
    for module, group in itertools.groupby(launches, lambda launch: launch.kernel.module):
        (code,) = find_code(memoryview(read_data(process, module.offset, module.size)), "a traced module")
        ptx = PtxModule(code.sources(module.capability))
        for launch, target in itertools.product(group, AMD_TARGETS):
            try:
                compiled = amdgpu.compile_kernel(
                    ptx.translate(launch.kernel.name), target, GpuOptions(launch.block)
                )
                if rocm.library_folder():
                    rocm.read(compiled.code)
            except (PobiError, BenchmarkError) as error:
                yield f"{target}: {error}"


PARTS = {"cpu": on_the_cpu_device, "opencl": on_opencl, "amd": for_amd}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--examples", nargs="+", choices=EXAMPLES, default=EXAMPLES)
    options = parser.parse_args()
    failures = 0
    for part, example in itertools.product(options.parts, options.examples):
        try:
            verdicts = list(PARTS[part](example))
        except BenchmarkError as error:
            verdicts = [(False, str(error))]
        for passed, text in verdicts:
            print("ok  " if passed else "FAIL", f"{part}, {example}: {text}", flush=True)
            failures += not passed
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
