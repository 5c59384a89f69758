"""A launch as a record holds it: enough to make its inputs anywhere, as often as wanted."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pobi.capture.device import Geometry
from pobi.capture.elements import bytes_of, numbers_in
from pobi.capture.memory import Bytes, Region, relocation_of
from pobi.capture.verify.cases import Case
from pobi.errors import PobiError
from pobi.ir.interface import Dim3
from pobi.port.mlx.arguments import ELEMENTS

MOST_BYTES = 256 << 20  # of one launch's arrays

_FIRST_ADDRESS, _FAR_APART = 0x7000_0000_0000, 1 << 32
_ALIGNMENT = 512
_STACK = 4096


@dataclass(frozen=True)
class Array:
    """Its numbers are drawn from a range, unless it has recorded `data`."""

    address: int
    type: str  # a key of ELEMENTS
    count: int
    low: float = 0
    high: float = 0
    order: str = ""  # or "sorted", or "distinct"
    data: str = ""  # zlib, then Base64
    variable: str = ""  # if it is one of the module's

    @property
    def size(self) -> int:
        return self.count * ELEMENTS[self.type].size

    def draw(self, random: np.random.Generator) -> Bytes:
        if self.data:
            unpacked = zlib.decompressobj().decompress(base64.b64decode(self.data), self.size)
            return np.frombuffer(unpacked, np.uint8).copy()
        element = ELEMENTS[self.type]
        numbers: NDArray[Any]
        if element.is_float:
            numbers = random.uniform(self.low, self.high, self.count)
        elif self.order == "distinct":
            numbers = self.low + random.choice(int(self.high - self.low) + 1, self.count, replace=False)
        else:
            dtype = numbers_in(np.empty(0, np.uint8), element).dtype
            numbers = random.integers(int(self.low), int(self.high), self.count, dtype, endpoint=True)
        return bytes_of(np.sort(numbers) if self.order == "sorted" else numbers, element)


@dataclass(frozen=True)
class Launch:
    grid: Dim3
    block: Dim3
    shared: int
    parameters: str  # their bytes, in hexadecimal; a pointer is an array's address
    arrays: tuple[Array, ...]
    is_recorded: bool = False

    def case(self, title: str, random: np.random.Generator) -> Case:
        regions = [Region(each.address, each.draw(random), variable=each.variable) for each in self.arrays]
        geometry = Geometry(self.grid, self.block, self.shared, False, _STACK)
        parameters = bytes.fromhex(self.parameters)
        return Case(title, geometry, parameters, regions, has_new_floats=not self.is_recorded)


def address_of(place: int) -> int:
    return _FIRST_ADDRESS + place * _FAR_APART


def holding(address: int, data: bytes, variable: str = "") -> Array:
    packed = base64.b64encode(zlib.compress(data)).decode()
    return Array(address, "uint8", len(data), data=packed, variable=variable)


def from_recording(geometry: Geometry, parameters: bytes, regions: Sequence[Region]) -> Launch:
    """At addresses that are the same in every run of the program."""
    regions = sorted(regions, key=lambda region: (region.allocation, region.base))
    addresses = [address_of(place) + each.base % _ALIGNMENT for place, each in enumerate(regions)]
    moving = relocation_of(regions, addresses)
    arrays = tuple(
        holding(address, moving.apply(each.data, each.base).tobytes(), each.variable)
        for each, address in zip(regions, addresses, strict=True)
    )
    moved = moving.apply_to_bytes(parameters).hex()
    return Launch(geometry.grid, geometry.block, geometry.shared_size, moved, arrays, is_recorded=True)


def to_json(launches: Sequence[Launch]) -> str:
    def plain(launch: Launch) -> dict[str, object]:
        arrays = [
            {key: value for key, value in asdict(each).items() if value != ""} for each in launch.arrays
        ]
        return asdict(replace(launch, arrays=())) | {"arrays": arrays}

    return json.dumps(list(map(plain, launches)), separators=(",", ":"))


def from_json(text: str) -> list[Launch]:
    launches = []
    try:
        for each in json.loads(text):
            arrays = tuple(Array(**array) for array in each["arrays"])
            shape = {"grid": tuple(each["grid"]), "block": tuple(each["block"])}
            launches.append(Launch(**each | shape | {"arrays": arrays}))
            if sum(array.size for array in arrays) > MOST_BYTES:
                raise ValueError
            launches[-1].case("", np.random.default_rng(0))
    except (ValueError, TypeError, LookupError, OverflowError, zlib.error):
        raise PobiError("its launches are damaged") from None
    return launches
