"""The engine's file. `format-1.engine` is `dense()`, built with the profile `BATCHES`."""

from pathlib import Path

import numpy as np
import pytest

from tests.tensorrt.support import BATCHES, WEIGHTS, trt

STORED = Path(__file__).with_name("format-1.engine")


def test_format_1_opens_and_runs(cuda, log):
    engine = trt.Runtime(log).deserialize_cuda_engine(STORED.read_bytes())
    with engine.serialize() as memory:
        assert memory.nbytes == len(bytes(memory))
        engine = trt.Runtime(log).deserialize_cuda_engine(np.frombuffer(memory, np.uint8))
    assert (list(engine), engine.get_tensor_profile_shape("x", 0)) == (["x", "y"], BATCHES["x"])
    x = np.float32([[1, 2, 3, 4], [4, -3, 2, -1], [0, 0, 0, 1]])
    assert (cuda.infer(engine.create_execution_context(), x=x)[0] == np.maximum(x @ WEIGHTS, 0)).all()


def test_every_cut_and_every_changed_byte_is_noticed(log):
    data, runtime = STORED.read_bytes(), trt.Runtime(log)
    for position in range(len(data)):
        assert runtime.deserialize_cuda_engine(data[:position]) is None
        assert "cut off" in log.take()
        changed = bytearray(data)
        changed[position] ^= 1
        assert runtime.deserialize_cuda_engine(changed) is None
        assert "Build the engine again" in log.take() or 8 <= position < 12


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"ftrt" + bytes(100), "NVIDIA's TensorRT built this"),
        (b"\x08\x08\x12\x07pytorch" + bytes(100), "not an engine"),
        (b"pobi\x89trt\x02" + bytes(100), "Upgrade pobi"),
    ],
)
def test_other_files(log, data, reason):
    assert trt.Runtime(log).deserialize_cuda_engine(data) is None
    assert reason in log.take()
