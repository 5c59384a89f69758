"""Images in a running program's memory: good ones run, and bad ones give one message and an error code."""

import struct

import pytest

from pobi.containers import bundle
from tests.containers.images import HEAD, LZ4, ZSTD, cubin, entry, fatbin, machine_code, module
from tests.jit.test_worker import assert_one_message
from tests.support.programs import nvcc, run_on_pobi

INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX = "error 200", "error 209", "error 218"
TEXT = module(a=10)
WHOLE = fatbin(entry(TEXT, flags=ZSTD), machine_code(80))


def test_every_kind_of_image_runs(host):
    kinds = [
        TEXT + b"\0",
        fatbin(entry(TEXT)),
        fatbin(entry(TEXT, flags=LZ4)),
        WHOLE,
        bundle.write_images([TEXT]),
    ]
    steps = [step for image in kinds for step in (host.load(image), "launch a")]
    assert host.run(*steps) == (["loaded", "11"] * len(kinds), "")


def test_digests_agree_with_python_at_every_block_boundary(host):
    """The second run can accept the first one's entries only if both sides compute the same checksums."""
    steps = [host.load(module(**{"k" * length: 1}) + b"\0") for length in range(1, 140)]
    for _ in range(2):
        assert host.run(*steps) == (["loaded"] * len(steps), "")
        assert len(host.workers) == 1


def test_cut_off_fatbin_is_refused_without_reading_past_it(host):
    sizes = range(4, len(WHOLE), 7)
    lines, errors = host.run(*(host.load(WHOLE[:size]) for size in sizes))
    assert lines == [INVALID_IMAGE] * len(sizes)
    assert all("is cut off or damaged" in line for line in errors.splitlines())
    assert errors
    assert host.workers == []


BAD_IMAGES = {
    "malformed": (TEXT.replace(b"[out];", b"[out;") + b"\0", INVALID_PTX, ["line 8"]),
    "unknown opcode": (TEXT.replace(b"add.s32", b"frob.s32") + b"\0", INVALID_PTX, ["frob", "line 10"]),
    "unterminated": (HEAD.encode(), INVALID_IMAGE, ["must end in a zero byte"]),
    "binary junk": (b"\x01\x02\x03\0", INVALID_IMAGE, ["is not GPU code"]),
    "lying fatbin": (fatbin(entry(TEXT), claimed_size=1 << 40), INVALID_IMAGE, ["cut off or damaged"]),
    "overflowing fatbin": (
        fatbin(entry(TEXT), claimed_size=2**64 - 8),
        INVALID_IMAGE,
        ["cut off or damaged"],
    ),
    "bad compression": (WHOLE.replace(b"\x28\xb5\x2f\xfd", b"junk"), INVALID_IMAGE, ["not valid zstd"]),
    "wild wrapper": (struct.pack("<IIQQ", 0x466243B1, 1, 8, 0), INVALID_IMAGE, ["cannot be read"]),
    "cut-off bundle": (bundle.write_images([TEXT])[:-1], INVALID_IMAGE, ["cut off or damaged"]),
    "cut-off cubin": (cubin(80)[:40], INVALID_IMAGE, ["cut off or damaged"]),
    "cubin": (cubin(90), NO_BINARY_FOR_GPU, ["no PTX", "sm_90", "-gencode"]),
    "no ptx": (fatbin(machine_code(75), machine_code(86)), NO_BINARY_FOR_GPU, ["sm_75, sm_86", "-gencode"]),
}


@pytest.mark.parametrize("name", BAD_IMAGES)
def test_bad_image(host, name):
    image, code, parts = BAD_IMAGES[name]
    lines, errors = host.run(host.load(image), host.load(WHOLE))
    assert lines == [code, "loaded"]
    assert_one_message(errors, *parts)


PROGRAM = """
#include <cstdio>
__device__ int twice(int);
__global__ void kernel(int* out) { *out = twice(21); }
int main() {
  int* out;
  cudaMallocManaged(&out, sizeof *out);
  *out = 0;
  for (int i = 0; i < 3; ++i) kernel<<<1, 1>>>(out);
  cudaError_t error = cudaGetLastError();
  cudaDeviceSynchronize();
  std::printf("%s %d\\n", cudaGetErrorName(error), *out);
}
"""
TWICE = "__device__ int factor = 2;\n__device__ int twice(int x) { return factor * x; }\n"


def test_relocatable_program(build_cuda, tmp_path):
    sources = [tmp_path / "main.cu", tmp_path / "twice.cu"]
    for path, text in zip(sources, (PROGRAM, TWICE), strict=True):
        path.write_text(text)
    result = run_on_pobi(build_cuda(sources, tmp_path / "app", "-rdc=true"))
    assert (result.stdout, result.stderr) == ("cudaSuccess 42\n", "")


def test_program_without_ptx(tmp_path):
    program = nvcc(PROGRAM + TWICE, tmp_path / "app", "-gencode=arch=compute_80,code=sm_80")
    result = run_on_pobi(program)
    assert result.stdout == "cudaErrorNoKernelImageForDevice 0\n"
    assert_one_message(result.stderr, str(program), "no PTX", "sm_80", "code=compute_80")


def test_program_with_a_cut_off_fatbin(build_cuda, tmp_path):
    program = build_cuda(PROGRAM + TWICE, tmp_path / "app")
    magic = struct.pack("<IHH", 0xBA55ED50, 1, 16)
    first, *rest = program.read_bytes().split(magic)
    program.write_bytes(magic.join([first, *(struct.pack("<Q", 100) + part[8:] for part in rest)]))
    result = run_on_pobi(program)
    assert result.stdout == "cudaErrorInvalidKernelImage 0\n"
    assert_one_message(result.stderr, str(program), "cut off or damaged")
