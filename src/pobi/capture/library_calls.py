"""Makes a recorded call of a math library again, with this run's handles and addresses."""

import ctypes
import re
import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pobi.api.math_table import NAMES, math_library
from pobi.capture.compare import Comparison, compare_memory
from pobi.capture.elements import Layout, Segment, make_layout
from pobi.capture.memory import Region, region_at
from pobi.capture.placement import Placement
from pobi.capture.records import Argument, Call
from pobi.decompiler import c_types
from pobi.decompiler.c_types import CType
from pobi.python_api.driver import open_library

# Copies need no replay, since each call starts from its own recorded memory. Nor do questions.
_NEEDLESS = re.compile(r"[GS]et(Vector|Matrix)|Memcpy|Get(?!Heuristic)|Estimate")
_KEEPS_STATE = re.compile(r"Generator|Info|Sp(GEMM|SV|SM)Descr|RfHandle")
_SCRATCH = re.compile(r"(?i)work|buffer")
_FLOATS_BY_NAME = {
    "__half": c_types.HALF,
    "__nv_bfloat16": c_types.BFLOAT,
    "double|Double": c_types.DOUBLE,
    "float|cuComplex|cufftComplex|cufftReal": c_types.FLOAT,
}
# By cudaDataType, real and complex.
_FLOATS_BY_CODE = {0: c_types.FLOAT, 4: c_types.FLOAT, 1: c_types.DOUBLE, 5: c_types.DOUBLE}
_FLOATS_BY_CODE |= {2: c_types.HALF, 6: c_types.HALF, 14: c_types.BFLOAT, 15: c_types.BFLOAT}
_ROOM = 64 << 10  # for what a call writes to the host
_RESULTS = ("result", "nnzTotalDevHostPtr", "nnzC", "a", "b", "c", "s", "d1", "d2", "x1", "h_meig")


@cache
def _entry_point(library: str, name: str) -> Any:
    """None unless the library's table has it, since a trace may name anything."""
    for api in reversed(math_library(library).versions if library in NAMES else ()):
        if name in api.functions:
            return getattr(open_library(api.soname), name)
    return None


class LibraryCalls:
    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._handles: dict[int, int] = {}
        self._spoilt: set[int] = set()  # handles that a skipped call would have changed
        self._floats: dict[int, list[CType]] = defaultdict(list)  # the types that each descriptor was given
        self._structures: list[Any] = []  # descriptors that the program had in its own memory

    def is_needless(self, call: Call) -> bool:
        makes_handle = any(each.parameter.kind == "H" for each in call.arguments)
        return bool(call.status or (_NEEDLESS.search(call.function.name) and not makes_handle))

    def obstacle(self, call: Call) -> str:
        """Why the call cannot be made again, if it cannot."""
        if _entry_point(call.function.library, call.function.name) is None:
            return "pobi does not have it"
        if call.function.library == "nccl":
            return "it needs the other ranks"
        if call.works > 1:
            return "it works in several steps"
        for argument in call.arguments:
            kind, name = argument.parameter.kind, argument.parameter.name
            if kind == "s":
                return f"it takes {name} as a structure"
            if kind in "hL" and not self._is_usable(call, argument):
                return f"its {name} depends on a call that was not replayed"
            is_on_host = kind == "p" and argument.word and not self._placement.allocation_at(argument.word)
            if is_on_host and not _SCRATCH.search(name):
                return f"its {name} is an array on the host"
        return ""

    def skip(self, call: Call) -> None:
        self._spoilt.update(each.word for each in call.arguments if _KEEPS_STATE.search(each.parameter.type))

    def make(self, call: Call) -> Comparison:
        """Compares its status, and the numbers that it gives the host."""
        values = [self._value(call, argument) for argument in call.arguments]
        status = _entry_point(call.function.library, call.function.name)(*values)
        if status and not call.function.name.endswith(("String", "Name", "Version")):
            return Comparison(f"it returns status {status}, and should succeed")
        result = Comparison()
        for argument, value in zip(call.arguments, values, strict=True):
            if argument.parameter.kind == "H":
                made = int.from_bytes(argument.after, "little")
                self._handles[made] = int.from_bytes(value.raw[: len(argument.after)], "little")
                self._floats[made] = self.float_types(call)
                self._spoilt.discard(made)
            elif argument.parameter.name in _RESULTS and isinstance(value, ctypes.Array):
                result.merge(self._compare_result(call, argument, value.raw))
        return result

    def float_types(self, call: Call) -> list[CType]:
        """Those that the call or its descriptors name."""
        types = []
        for argument in call.arguments:
            if argument.parameter.type.startswith("cudaDataType") and argument.word in _FLOATS_BY_CODE:
                types.append(_FLOATS_BY_CODE[argument.word])
            types += self._floats.get(argument.word, []) if argument.parameter.kind == "h" else []
            types += filter(None, [_declared_float(argument)])
        return list(dict.fromkeys(types))

    def layouts(self, call: Call, regions: Sequence[Region]) -> list[Layout]:
        """Untyped memory may hold any float that the call names, so there is one reading for each."""
        return [self._layout(call, regions, guess) for guess in self.float_types(call) or [c_types.UCHAR]]

    def _layout(self, call: Call, regions: Sequence[Region], guess: CType) -> Layout:
        untyped = Segment(0, "", guess, is_rounded=guess.is_float, is_mixed=True)
        placed = [(region, untyped) for region in regions]
        for argument in (each for each in call.arguments if each.parameter.kind in "piou"):
            if region := region_at(regions, argument.word):
                placed.append((region, _segment(argument, untyped, argument.word - region.base)))
        return make_layout(placed)

    def _is_usable(self, call: Call, argument: Argument) -> bool:
        if "Init_internal" in call.function.name and argument is call.arguments[0]:
            self._structures.append(ctypes.create_string_buffer(_ROOM))
            self._handles[argument.word] = ctypes.addressof(self._structures[-1])
            self._floats[argument.word] = self.float_types(call)
        return (argument.word in self._handles or not argument.word) and argument.word not in self._spoilt

    def _value(self, call: Call, argument: Argument) -> Any:
        kind, word = argument.parameter.kind, argument.word
        if kind == "f":
            single = len(argument.value) == 4
            [number] = struct.unpack("<f" if single else "<d", argument.value)
            return ctypes.c_float(number) if single else ctypes.c_double(number)
        if kind == "v":
            return ctypes.c_int64(int.from_bytes(argument.value, "little", signed=True))
        if kind in "hL":
            return ctypes.c_uint64(self._handles.get(word, 0))
        if kind == "S" or not word:
            return ctypes.c_uint64(0)
        allocation = self._placement.allocation_at(word)
        if allocation and (call.works or not argument.after) and kind != "H":
            return ctypes.c_uint64(self._placement.address(allocation.id, word))
        sizes = [each.word for each in call.arguments if each.parameter.name == "workspaceInBytesOnHost"]
        return ctypes.create_string_buffer(self._relocated(argument.before), _ROOM + sum(sizes))

    def _relocated(self, pointee: bytes) -> bytes:
        """An attribute may be a device's address."""
        word = int.from_bytes(pointee, "little")
        allocation = self._placement.allocation_at(word) if len(pointee) == 8 else None
        return self._placement.address(allocation.id, word).to_bytes(8, "little") if allocation else pointee

    def _compare_result(self, call: Call, argument: Argument, got: bytes) -> Comparison:
        size = len(argument.after)
        before, expected, actual = (
            np.frombuffer(each[:size].ljust(size, b"\0"), np.uint8)
            for each in (argument.before, argument.after, got)
        )
        results = []
        for guess in self.float_types(call) or [c_types.UCHAR]:
            segment = _segment(argument, Segment(0, "", guess, is_rounded=guess.is_float), 0)
            results.append(compare_memory([Region(0, before)], [expected], [actual], {0: [segment]}))
        return min(results, key=lambda result: bool(result.difference))


def _declared_float(argument: Argument) -> CType | None:
    declared = argument.parameter.type
    return next((type for names, type in _FLOATS_BY_NAME.items() if re.search(names, declared)), None)


def _segment(argument: Argument, untyped: Segment, start: int) -> Segment:
    type, name = argument.parameter.type, argument.parameter.name
    is_written = not type.startswith("const")
    segment = replace(untyped, start=start, name=name, is_written=is_written)
    if _SCRATCH.search(name):
        return replace(segment, is_scratch=True)
    if type.count("*") > 1 or not is_written:
        return replace(segment, is_rounded=False)
    if element := _declared_float(argument):
        return replace(segment, element=element, is_rounded=True, is_mixed=False)
    return segment if "void" in type else replace(segment, element=c_types.INT, is_rounded=False)
