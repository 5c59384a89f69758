"""A built engine, and its stored form, which `docs/tensorrt.md` describes."""

import json
import struct
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from ._dims import Shape, as_shape
from ._enums import DataType
from ._objects import Refusal

FORMAT_VERSION = 1

# Its fifth byte is not UTF-8. That is how Ultralytics tells a bare engine from one with metadata in front.
_MAGIC = b"pobi\x89trt"
_NVIDIA_MAGICS = (b"ftrt", b"ptrt")
# The magic, the version, the CRC-32 of what follows, and the sizes of the description and of the model.
_HEADER = struct.Struct("<8sIIQQ")

_REBUILD = "Build the engine again from its ONNX model, under `pobi run`."


class Range(NamedTuple):
    """What a profile allows for an input: shapes or, for a shape tensor, values."""

    least: Shape
    best: Shape
    most: Shape

    def holds(self, sizes: Shape) -> bool:
        if not len(self.least) == len(sizes) == len(self.most):
            return False
        return all(low <= size <= high for low, size, high in zip(self.least, sizes, self.most, strict=True))


Profile = Mapping[str, Range]


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    is_input: bool
    dtype: DataType
    shape: Shape
    is_shape_tensor: bool = False


@dataclass(frozen=True)
class Plan:
    name: str
    ports: tuple[Port, ...]  # inputs first
    profiles: tuple[Profile, ...]  # each has every input
    model: bytes


def write_plan(plan: Plan) -> bytes:
    tensors = [asdict(port) | {"dtype": port.dtype.name} for port in plan.ports]
    description = json.dumps({"name": plan.name, "tensors": tensors, "profiles": plan.profiles}).encode()
    checksum = zlib.crc32(plan.model, zlib.crc32(description))
    header = _HEADER.pack(_MAGIC, FORMAT_VERSION, checksum, len(description), len(plan.model))
    return b"".join((header, description, plan.model))


def read_plan(data: memoryview) -> Plan:
    _check_kind(bytes(data[: _HEADER.size]))
    _, version, checksum, description_size, model_size = _HEADER.unpack_from(data)
    if version > FORMAT_VERSION:
        raise Refusal(
            f"the engine has format {version}, and this pobi reads up to {FORMAT_VERSION}. Upgrade pobi."
        )
    model_start = _HEADER.size + description_size
    end = model_start + model_size
    if len(data) < end:
        raise Refusal(f"the engine is cut off: it has {len(data)} of its {end} bytes. {_REBUILD}")
    damaged = Refusal(f"the engine is damaged. {_REBUILD}")
    if version == 0 or zlib.crc32(data[_HEADER.size : end]) != checksum:
        raise damaged
    try:
        return _from_json(json.loads(bytes(data[_HEADER.size : model_start])), bytes(data[model_start:end]))
    except (ValueError, TypeError, KeyError):
        raise damaged from None


def _check_kind(start: bytes) -> None:
    if start.startswith(_NVIDIA_MAGICS):
        raise Refusal(f"NVIDIA's TensorRT built this engine, and it holds NVIDIA's machine code. {_REBUILD}")
    if not _MAGIC.startswith(start[: len(_MAGIC)]):
        raise Refusal(f"this is not an engine that pobi built. {_REBUILD}")
    if len(start) < _HEADER.size:
        raise Refusal(f"the engine is cut off: it has only {len(start)} bytes. {_REBUILD}")


def _from_json(description: Any, model: bytes) -> Plan:
    ports = [
        Port(**tensor | {"dtype": DataType[tensor["dtype"]], "shape": as_shape(tensor["shape"])})
        for tensor in description["tensors"]
    ]
    profiles = [
        {name: Range(*map(tuple, bounds)) for name, bounds in profile.items()}
        for profile in description["profiles"]
    ]
    return Plan(description["name"], tuple(ports), tuple(profiles), model)
