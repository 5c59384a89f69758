"""Our reading of the formats, against what nvcc really writes."""

import pytest

import pobi
from pobi.containers import find_code, find_ptx
from pobi.containers.compression import Compression
from pobi.errors import NoPtxError
from tests.rtc.libraries import answer_of
from tests.support.programs import nvcc

KERNEL = 'extern "C" __global__ void fill(int* out) { *out = 1; }'


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("none", Compression.NONE), ("speed", Compression.LZ4), ("size", Compression.ZSTD)],
)
def test_compression_modes(tmp_path, mode, compression):
    (code,) = find_ptx(nvcc(KERNEL, tmp_path / "fill.fatbin", "-fatbin", f"--compress-mode={mode}"))
    assert code.pieces[0].best_ptx(80).compression is compression
    assert b".entry fill(" in code.sources()[0]


def test_object_with_several_architectures(tmp_path):
    targets = [f"-gencode=arch=compute_{number},code=compute_{number}" for number in ("75", "90a")]
    path = nvcc(KERNEL, tmp_path / "fill.o", "-c", *targets)
    (code,) = find_code(path.read_bytes(), "fill.o")
    assert [version.target for version in code.pieces[0].versions] == ["compute_75", "compute_90a"]
    assert b".target sm_75" in code.sources(80)[0]
    assert b".target sm_90a" in code.sources(90)[0]


def test_cubin(tmp_path):
    with pytest.raises(NoPtxError, match="for sm_86, and"):
        find_ptx(nvcc(KERNEL, tmp_path / "fill.cubin", "-cubin", "-arch=sm_86"))


@pytest.mark.parametrize("debugging", ["-lineinfo", "-G"])
@pytest.mark.parametrize("container", ["-cubin", "-fatbin"])
def test_machine_code_with_line_information_keeps_its_ptx(tmp_path, container, debugging):
    path = nvcc(KERNEL, tmp_path / "fill.bin", container, debugging, "-gencode=arch=compute_80,code=sm_80")
    assert answer_of(pobi.load_file(path), "fill") == 1
