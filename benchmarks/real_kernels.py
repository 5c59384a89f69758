"""Put a binary's kernels through the compiler: python -m benchmarks.real_kernels FILE

Every kernel is translated and verified, and a seeded sample is compiled for the CPU and timed.
"""

import argparse
import gc
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pobi.containers import DEFAULT_CAPABILITY, find_code
from pobi.errors import PobiError
from pobi.ir.interface import Dim3, KernelInterface
from pobi.ir.types import WARP_SIZE
from pobi.ir.verifier import verify
from pobi.jit.worker import ALLOCATIONS_PER_COLLECTION
from pobi.ptx import PtxModule
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import INSTRUCTION_SETS, CpuOptions

_USUAL_THREADS = 256


def kernels_in(path: Path) -> Iterator[tuple[PtxModule, KernelInterface]]:
    for code in find_code(memoryview(path.read_bytes()), str(path)):
        module = PtxModule(code.sources(DEFAULT_CAPABILITY))
        for kernel in module.index.kernels:
            yield module, kernel


def likely_block(kernel: KernelInterface) -> Dim3:
    """A row for each warp that the launch bounds allow, as llama.cpp launches most of its kernels."""
    if kernel.max_threads and kernel.max_threads % WARP_SIZE == 0:
        return kernel.required_block or (WARP_SIZE, kernel.max_threads // WARP_SIZE, 1)
    return kernel.required_block or (kernel.max_threads or _USUAL_THREADS, 1, 1)


def translate_and_verify(module: PtxModule, kernel: KernelInterface) -> None:
    verify(module.translate(kernel.name))


def translate_and_compile(instruction_set: str, module: PtxModule, kernel: KernelInterface) -> None:
    compile_kernel(module.translate(kernel.name), CpuOptions(instruction_set, likely_block(kernel)))


def survey(
    path: Path, title: str, chosen: set[int], step: Callable[[PtxModule, KernelInterface], None]
) -> bool:
    """Prints the failures and a summary, and reports whether every kernel passed."""
    seconds = []
    for number, (module, kernel) in enumerate(kernels_in(path)):
        if number not in chosen:
            continue
        start = time.process_time()
        try:
            step(module, kernel)
            seconds.append(time.process_time() - start)
        except PobiError as error:
            print(f"failed: {error}", flush=True)
    print(f"{title}: {len(seconds)} of {len(chosen)} kernels", flush=True)
    if len(seconds) > 1:
        ninth_decile = statistics.quantiles(seconds, n=10)[-1]
        print(
            f"  processor seconds: median {statistics.median(seconds):.3f}, ninth decile {ninth_decile:.2f}, "
            f"longest {max(seconds):.1f}, in all {sum(seconds):.0f}"
        )
    return len(seconds) == len(chosen)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--sample", type=int, default=300, help="how many kernels to compile")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--instruction-set", choices=INSTRUCTION_SETS, default="host")
    parser.add_argument("--only", choices=["verify", "compile"])
    options = parser.parse_args()

    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    numbers = range(sum(1 for _ in kernels_in(options.file)))
    passed = True
    if options.only != "compile":
        passed &= survey(options.file, "Translated and verified", set(numbers), translate_and_verify)
    if options.only != "verify":
        sample = random.Random(options.seed).sample(numbers, min(options.sample, len(numbers)))
        step = partial(translate_and_compile, options.instruction_set)
        passed &= survey(options.file, "Compiled", set(sample), step)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
