"""The devices of each kind, as `native/api/device_list.cpp` describes them."""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass, field

from pobi.devices import child
from pobi.errors import PobiError
from pobi.home import library
from pobi.jit import wire

CPU, AMD, OPENCL = "cpu", "amd", "opencl"
GPU_KINDS = (AMD, OPENCL)

_TIME_LIMIT = 60
_OnAnswer = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)


@dataclass(frozen=True)
class Device:
    kind: str
    name: str
    target: str
    driver: str
    identity: str  # what a self-test holds for
    problem: str  # why it cannot be used, if it cannot
    number: int
    processors: int
    memory: int  # in bytes
    is_gpu: bool
    is_integrated: bool
    shares_memory: bool  # it has pinned memory that kernels reach, and managed memory

    @property
    def identifier(self) -> str:
        """What `pobi run --device` takes."""
        return f"{self.kind}:{self.number}"


@dataclass(frozen=True)
class Findings:
    devices: list[Device] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # with the runtime itself
    files: list[str] = field(default_factory=list)  # the libraries that were loaded


def find(kind: str, environment: Mapping[str, str]) -> Findings:
    """The CPU's devices follow this process's own environment."""
    if kind == CPU:
        return _decode(_ask_core(kind))
    try:
        return _decode(child.ask(__name__, kind, environment=environment, seconds=_TIME_LIMIT))
    except child.ChildError as error:
        return Findings(problems=[f"the driver could not list its devices: {error}"])


def main(kind: str) -> None:
    child.answer(lambda: _ask_core(kind))


def _ask_core(kind: str) -> bytes:
    try:
        list_devices = ctypes.CDLL(str(library("libpobi_core.so"))).pobi_list_devices
    except (OSError, AttributeError) as error:
        raise PobiError(f"cannot load pobi's libraries: {error}. Install pobi again.") from None
    answers: list[bytes] = []
    list_devices(kind.encode(), _OnAnswer(lambda start, size: answers.append(ctypes.string_at(start, size))))
    return answers[0]


def _decode(answer: bytes) -> Findings:
    reader = wire.Reader(answer)
    devices = [_decode_device(reader) for _ in range(reader.u32())]
    return Findings(devices, reader.texts(), reader.texts())


def _decode_device(reader: wire.Reader) -> Device:
    kind, name, target, driver, identity, problem = reader.texts()
    return Device(
        kind=kind,
        name=name,
        target=target,
        driver=driver,
        identity=identity,
        problem=problem,
        number=reader.u32(),
        processors=reader.u32(),
        memory=reader.u64(),
        is_gpu=bool(reader.u32()),
        is_integrated=bool(reader.u32()),
        shares_memory=bool(reader.u32()),
    )
