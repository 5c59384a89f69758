"""Conversions of f16, which processors without F16C do with integer arithmetic."""

import struct

import numpy as np
import pytest

from pobi.ir.parser import parse_program
from tests.support import cpu

CONVERT = """
kernel @k(u64, u64) {{
  %in: i64 = load.param 0
  %out: i64 = load.param 8
  %block = special.block_x
  %t = special.thread_x
  %first = mul %block, 1024
  %i = add %first, %t
  %wide: i64 = zext %i
  %in_offset = mul %wide, {source_size}
  %out_offset = mul %wide, {target_size}
  %from = add %in, %in_offset
  %to = add %out, %out_offset
  %x: f{source_bits} = load.global %from
  %y: f{target_bits} = fconvert %x
  store.global %to, %y
  exit
}}"""

ALL_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def singles_around_each_tie():
    exact = ALL_HALVES.astype(np.float32)
    with np.errstate(all="ignore"):
        ties = (exact + np.spacing(ALL_HALVES).astype(np.float32) / 2).view(np.uint32)
    anywhere = np.random.default_rng(0).integers(0, 1 << 32, 1 << 16, dtype=np.uint32)
    return np.concatenate([exact.view(np.uint32), ties - 1, ties, ties + 1, anywhere]).view(np.float32)


@pytest.mark.parametrize("instruction_set", ["host", "sse2"])
@pytest.mark.parametrize(("source", "target"), [(ALL_HALVES, "f4"), (singles_around_each_tie(), "f2")])
def test_conversion_matches_numpy(instruction_set, source, target):
    out = np.zeros(len(source), target)
    sizes = {"source_size": source.itemsize, "target_size": out.itemsize}
    text = CONVERT.format(**sizes, source_bits=8 * source.itemsize, target_bits=8 * out.itemsize)
    params = struct.pack("2Q", source.ctypes.data, out.ctypes.data)
    cpu.run(
        parse_program(text), (len(out) // 1024, 1, 1), (1024, 1, 1), params, instruction_set=instruction_set
    )
    with np.errstate(all="ignore"):
        expected = source.astype(target)
    is_number = ~np.isnan(expected)
    assert np.array_equal(np.isnan(out), ~is_number)
    assert out[is_number].tobytes() == expected[is_number].tobytes()
