"""Where the benchmarks' sources are, and building them."""

import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent
KERNELS = FOLDER / "kernels"
OUTPUT = ROOT / "build" / "benchmarks"


class BenchmarkError(Exception):
    """Shown without a traceback."""


def build(compiler: str, source: Path, output_name: str, *flags: str) -> Path:
    output = OUTPUT / output_name
    OUTPUT.mkdir(parents=True, exist_ok=True)
    try:
        result = subprocess.run([compiler, source, *flags, "-o", output], capture_output=True, text=True)
    except FileNotFoundError:
        raise BenchmarkError(f"{compiler} is needed to build {source.name}, and is not on PATH") from None
    if result.returncode != 0:
        raise BenchmarkError(f"{compiler} could not build {source.name}:\n{result.stderr}")
    return output


def build_ptx(source: Path) -> Path:
    """nvcc is slow, so its output is kept until the source changes."""
    output = OUTPUT / f"{source.stem}.ptx"
    if output.exists() and output.stat().st_mtime > source.stat().st_mtime:
        return output
    return build("nvcc", source, output.name, "-O3", "-arch=sm_80", "-ptx")
