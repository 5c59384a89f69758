"""Runs the examples as users do, in the environment that has PyTorch, and reads their output."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.building import BenchmarkError

REPOSITORY = Path(__file__).parents[2]
PYTHON = REPOSITORY / os.environ.get("TORCH_ENVIRONMENT", "build/torch") / "bin" / "python"
EXAMPLES = ("transformer", "state_space", "cnn", "ppo")


@dataclass(frozen=True)
class Training:
    losses: list[float]
    seconds: list[float]
    rewards: list[float]


def run_python(*arguments: object, on_pobi: bool, **variables: str) -> str:
    """A message of pobi's counts as a failure."""
    launcher = [sys.executable, "-m", "pobi", "run", "--"] if on_pobi else []
    command = [*launcher, *map(str, (PYTHON, *arguments))]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if result.returncode != 0 or "pobi:" in result.stderr:
        raise BenchmarkError(f"{' '.join(command)} failed:\n{result.stderr[-3000:]}")
    return result.stdout


def train(example: str, device: str, *options: object, **variables: str) -> Training:
    script = REPOSITORY / "examples" / "pytorch" / f"{example}.py"
    output = run_python(script, "--device", device, *options, on_pobi=device == "cuda", **variables)
    columns = [re.findall(rf"{name} (\S+)", output) for name in ("loss", "seconds", "reward")]
    return Training(*([float(number) for number in column] for column in columns))
