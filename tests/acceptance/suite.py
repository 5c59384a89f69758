"""Self-checking CUDA programs. Each prints PASS and nothing else."""

from pathlib import Path

from tests.support import nvidia

FOLDER = Path(__file__).parent
PROGRAMS = sorted(path.stem for path in FOLDER.glob("*.cu"))
MATH_HEADERS = {"lib_blas": "cublas_v2.h", "lib_fft": "cufft.h"}

# What a program prints on standard error by design. The others must print nothing there.
EXPECTED_MESSAGES = {
    "api_driver": ["`nonsense`: the opcode is unknown"],
    "fault_wild_pointer": ["kernel poke(", "kernel peek(", "illegal memory access at 0x123456789000"],
    "api_errors": ["Assertion `threadIdx.x != bad` failed"],
}


def check(name, result):
    assert (result.returncode, result.stdout) == (0, "PASS\n"), result.stdout + result.stderr
    expected = EXPECTED_MESSAGES.get(name, [])
    assert nvidia.active or all(text in result.stderr for text in expected), result.stderr
    assert expected or result.stderr == ""


def libraries(name):
    first_line = (FOLDER / f"{name}.cu").read_text().partition("\n")[0]
    return first_line.partition("// flags:")[2].split()
