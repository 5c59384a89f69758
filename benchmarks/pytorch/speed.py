"""Times PyTorch's examples on the CPU device against PyTorch's own CPU back end."""

import argparse
import statistics
import tempfile
import time

from .runs import EXAMPLES, run_python, train

_STEPS, _WARM_UP, _ROUNDS = 19, 3, 3
_FIRST_OPERATION = "import torch; print((torch.ones(4, device='{}') + 1).tolist())"


def _start_seconds(device: str) -> float:
    start = time.perf_counter()
    run_python("-c", _FIRST_OPERATION.format(device), on_pobi=device == "cuda", POBI_DEVICE="cpu")
    return time.perf_counter() - start


def _step_seconds(example: str, device: str) -> float:
    """The mean, since some of PPO's steps also play the game. Kernels are hot, as in a long run."""
    training = train(example, device, "--steps", _STEPS, POBI_DEVICE="cpu", POBI_SPECIALIZE="always")
    return statistics.mean(training.seconds[_WARM_UP:])


def time_start() -> None:
    _start_seconds("cuda")  # fills the cache
    rounds = [(_start_seconds("cuda"), _start_seconds("cpu")) for _ in range(_ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"import torch and a first operation: {ours:.2f} s against {theirs:.2f} s", flush=True)


def time_first_step(example: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        (seconds,) = train(example, "cuda", "--steps", 1, POBI_DEVICE="cpu", POBI_CACHE_DIR=cache).seconds
    print(f"{example}, first step with an empty cache: {seconds:.0f} s", flush=True)


def time_steps(example: str) -> None:
    rounds = [(_step_seconds(example, "cuda"), _step_seconds(example, "cpu")) for _ in range(_ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{example}, a step: {1e3 * ours:.0f} ms against {1e3 * theirs:.0f} ms ({theirs / ours:.2f})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", nargs="*", choices=EXAMPLES, default=EXAMPLES)
    parser.add_argument("--cold", nargs="*", choices=EXAMPLES, default=EXAMPLES[:1], help="time a first step")
    options = parser.parse_args()
    time_start()
    for example in options.cold:
        time_first_step(example)
    for example in options.examples:
        time_steps(example)


if __name__ == "__main__":
    main()
