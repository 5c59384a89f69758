"""Compares memory with what is expected: exactly, except for floats that were computed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pobi.capture.elements import Layout, Segment, extents, numbers_in
from pobi.capture.memory import Bytes, Region
from pobi.decompiler import c_types
from pobi.decompiler.demangling import short_name

TOLERANCES = {c_types.DOUBLE: 1e-10, c_types.FLOAT: 1e-4, c_types.HALF: 4e-3, c_types.BFLOAT: 3e-2}
ROUNDING_HINT = "; if that is only rounding, raise --tolerance"  # for users, and not for models

_SLIGHT = 0.05
_SMALLEST_NORMAL = {c_types.DOUBLE: 2.0**-1022, c_types.HALF: 2.0**-14}


@dataclass
class Comparison:
    difference: str = ""  # the first one that is too large
    error: float = 0.0  # the largest, among floats

    def merge(self, other: "Comparison") -> None:
        self.difference = self.difference or other.difference
        self.error = max(self.error, other.error)


def compare_memory(
    before: Sequence[Region],
    expected: Sequence[Bytes],
    got: Sequence[Bytes],
    layout: Layout,
    tolerance: float | None = None,
    has_new_floats: bool = False,
) -> Comparison:
    """With `has_new_floats`, a float that is as before was not written: no result would match by luck."""
    result = Comparison()
    for region, wanted, actual in zip(before, expected, got, strict=True):
        for segment, part in extents(layout.get(region.base, []), region.size):
            if not segment.is_scratch and not np.array_equal(wanted[part], actual[part]):
                pieces = _Pieces(region.data[part], wanted[part], actual[part], has_new_floats)
                result.merge(pieces.compare(segment, segment.name or _region_name(region), tolerance))
    return result


def _region_name(region: Region) -> str:
    if region.variable:
        return f"variable {short_name(region.variable)}"
    return f"the allocation of {region.size} bytes at {region.base:#x}"


def _is_integer(segment: Segment, places: NDArray[np.intp]) -> NDArray[np.bool_]:
    return np.isin(places * segment.element.size % max(segment.period, 1), list(segment.integer_offsets))


@dataclass
class _Pieces:
    before: Bytes
    expected: Bytes
    got: Bytes
    has_new_floats: bool

    def compare(self, segment: Segment, name: str, tolerance: float | None) -> Comparison:
        element = segment.element
        whole = len(self.got) // element.size * element.size
        if not np.array_equal(self.expected[whole:], self.got[whole:]):
            return self.compare(Segment(0, name), name, tolerance)
        bits = c_types.integer(element.bits, signed=False)
        before, expected, got = (numbers_in(each, bits) for each in (self.before, self.expected, self.got))
        places = np.flatnonzero(expected != got)
        errors = np.zeros(1)
        if segment.is_rounded:
            written = np.flatnonzero(expected != before)
            if not len(written) and not self.has_new_floats:  # a repeated launch writes what is there already
                written = np.arange(len(expected))
            errors = self._errors(segment, places, written[~_is_integer(segment, written)])
            allowed = TOLERANCES[element] if tolerance is None else tolerance
            is_exact = self._must_be_exact(segment, places, expected[places] == before[places])
            places = places[(errors > allowed) | is_exact]
        if not len(places):
            return Comparison(error=float(errors.max()))
        first = places[0]
        wanted, actual = (numbers_in(each, element)[first] for each in (self.expected, self.got))
        remark = " (it was left as it was)" if got[first] == before[first] else ""
        remark = " (it should not have changed)" if expected[first] == before[first] else remark
        text = f"{name}, {element.name} {first}, is {actual!s} and should be {wanted!s}{remark}"
        count = f"; {len(places)} elements differ" if len(places) > 1 else ""
        is_slight = segment.is_rounded and errors.max() < _SLIGHT and not remark
        hint = ROUNDING_HINT if is_slight else ""
        return Comparison(text + count + hint, float(errors.max()))

    def _must_be_exact(
        self, segment: Segment, places: NDArray[np.intp], is_unchanged: NDArray[Any]
    ) -> NDArray[Any]:
        is_integer = _is_integer(segment, places)
        if not self.has_new_floats or segment.element.size < 4:
            return is_integer
        with np.errstate(all="ignore"):
            old, new = (numbers_in(each, segment.element)[places] for each in (self.before, self.got))
            has_moved = np.abs(new - old) > 8 * np.spacing(np.abs(old))
            return np.asarray(is_integer | (is_unchanged & has_moved & (old != np.rint(old))))

    def _errors(self, segment: Segment, places: NDArray[np.intp], written: NDArray[np.intp]) -> NDArray[Any]:
        """Relative to the value plus a typical result, since a sum that cancels keeps its terms' errors."""
        smallest = _SMALLEST_NORMAL.get(segment.element, 2.0**-126)
        with np.errstate(all="ignore"):
            numbers = numbers_in(self.expected, segment.element)
            results = np.abs(numbers[written].astype(np.float64))
            results = results[np.isfinite(results) & (results > 0)]
            typical = np.median(results) if len(results) else 0.0
            wanted = numbers[places].astype(np.float64)
            actual = numbers_in(self.got, segment.element)[places].astype(np.float64)
            errors = np.abs(actual - wanted) / (np.abs(wanted) + max(typical, smallest))
        errors[np.isnan(errors)] = np.inf
        errors[np.isnan(wanted) & np.isnan(actual)] = 0
        if segment.is_mixed:  # small integers look like subnormal numbers, and negative ones like NaN
            errors[~(np.abs(wanted) >= smallest) & ~(np.abs(actual) >= smallest)] = np.inf
        return errors
