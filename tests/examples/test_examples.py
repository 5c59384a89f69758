"""Each example checks its own answer."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from tests.support.programs import pobi, run

EXAMPLES = Path(__file__).parents[2] / "examples"


def assert_passed(result):
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert result.stdout.endswith("PASS\n")


def read_png(data):
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, rest = {}, data[8:]
    while rest:
        end = 8 + int.from_bytes(rest[:4], "big")
        assert zlib.crc32(rest[4:end]) == int.from_bytes(rest[end : end + 4], "big")
        chunks[rest[4:8]], rest = rest[8:end], rest[end + 4 :]
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, 1 + 4 * width)
    return rows[:, 1:].reshape(height, width, 4)


def test_raytracer(tmp_path):
    assert_passed(pobi("run", EXAMPLES / "raytracer.cu", tmp_path / "picture.png"))
    picture = read_png((tmp_path / "picture.png").read_bytes())
    assert picture.shape == (720, 1280, 4)
    assert len(np.unique(picture.copy().view(np.uint32))) > 10_000


@pytest.mark.full
def test_nbody():
    assert_passed(pobi("run", EXAMPLES / "nbody.cu"))


def test_integrate(tmp_path):
    built = pobi("nvcc", EXAMPLES / "integrate.cu", "-lnvrtc", "-lcuda", "-o", tmp_path / "integrate")
    assert built.returncode == 0, built.stderr
    assert_passed(run(tmp_path / "integrate", env={"POBI_PYTHON": sys.executable}))


def test_life():
    assert_passed(run(sys.executable, EXAMPLES / "life.py"))
