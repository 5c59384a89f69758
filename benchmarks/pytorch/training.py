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

from benchmarks.building import BenchmarkError
from benchmarks.peers.intel_runtime import use_intel_runtime

from . import amd
from .runs import EXAMPLES, Training, train

STEPS, SMALL_STEPS = 20, 3
TOLERANCE = 3e-4  # of the largest loss. Adam makes whole steps of the rounding errors in tiny gradients.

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
    """The run uses the libraries' portable kernels, as one on a GPU does."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"POBI_TRACE": folder, "POBI_TRACE_EACH": "0", "POBI_LIBRARIES": "portable"}
        train(example, "cuda", "--steps", 2, POBI_DEVICE="cpu", **settings)
        yield amd.compile_all(amd.traced_kernels(Path(folder)), "of PyTorch's kernels and block shapes")
    yield amd.compile_all(amd.new_library_kernels(), "further kernels of pobi's libraries")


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
