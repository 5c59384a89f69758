"""What the parts of recorded memory are arrays of, as far as a kernel's code shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pobi.capture.memory import Bytes, Region, region_at, relocation_of
from pobi.capture.reader import read_data
from pobi.capture.records import Module, Process
from pobi.containers import find_code
from pobi.decompiler import c_types
from pobi.decompiler.c_types import CType
from pobi.decompiler.inference import data_of
from pobi.decompiler.strides import Strides
from pobi.decompiler.usage import Target, Usage, target_name
from pobi.decompiler.values import bits_of, made_by, origin
from pobi.errors import PobiError
from pobi.front_end import open_module
from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import WRITES, Op
from pobi.ptx import PtxModule

_ROUNDING = {Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FMA, Op.SQRT, Op.RSQRT, Op.FCONVERT, Op.SINT_TO_FLOAT}
_ROUNDING |= {Op.UINT_TO_FLOAT, Op.SIN, Op.COS, Op.TANH, Op.EXP2, Op.LOG2, Op.ATOMIC, Op.MMA, Op.CALL}
_DTYPES = {c_types.HALF: "f2", c_types.FLOAT: "f4", c_types.DOUBLE: "f8"}


@dataclass(frozen=True)
class Segment:
    """From `start` in its region up to the next segment."""

    start: int
    name: str
    element: CType = c_types.UCHAR
    is_written: bool = False
    is_rounded: bool = False  # floats are computed into it, so the last bits may differ
    is_mixed: bool = False  # integers are stored among them
    is_read: bool = False
    period: int = 0  # in an array of structures, the bytes of one
    integer_offsets: frozenset[int] = frozenset()  # where in that the integers are
    is_scratch: bool = False  # what it holds afterwards means nothing


Layout = dict[int, list[Segment]]  # by the base of their region, in order


def numbers_in(data: Bytes, element: CType) -> NDArray[Any]:
    whole = data[: len(data) // element.size * element.size]
    if element == c_types.BFLOAT:
        return (whole.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return whole.view(_DTYPES.get(element) or f"{'i' if element.is_signed else 'u'}{element.size}")


def bytes_of(numbers: NDArray[Any], element: CType) -> Bytes:
    with np.errstate(all="ignore"):
        if element == c_types.BFLOAT:
            return (numbers.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(np.uint8)
        return numbers.astype(numbers_in(np.empty(0, np.uint8), element).dtype).view(np.uint8)


def extents(segments: Sequence[Segment], size: int) -> list[tuple[Segment, slice]]:
    """They cover the region, since what comes before the first segment is given one."""
    padded = [*([] if segments and not segments[0].start else [Segment(0, "")]), *segments]
    ends = [*(segment.start for segment in padded[1:]), size]
    return [(segment, slice(segment.start, end)) for segment, end in zip(padded, ends, strict=True)]


def make_layout(placed: Sequence[tuple[Region, Segment]]) -> Layout:
    """Where two segments start together, the one that is written wins."""
    by_start: dict[int, dict[int, Segment]] = defaultdict(dict)
    for region, segment in sorted(placed, key=lambda pair: pair[1].is_written):
        by_start[region.base][segment.start] = segment
    return {base: [segments[start] for start in sorted(segments)] for base, segments in by_start.items()}


def module_code(process: Process, module: Module) -> bytes:
    if not module.size:
        raise PobiError(
            "the trace does not hold the kernel's code. Record it again with a higher --trace-limit."
        )
    return read_data(process, module.offset, module.size)


def read_module(code: bytes, capability: int) -> PtxModule:
    return open_module(find_code(code, "the trace's module")[0], capability)


def kernel_layout(usage: Usage, parameters: bytes, regions: Sequence[Region]) -> Layout:
    placed = []
    indirect = []
    for target in (each for each in usage.targets if each.accesses):
        addresses = [int.from_bytes(parameters[offset : offset + 8], "little") for offset in target.offsets]
        addresses += [
            each.base for each in regions if target.variable and each.variable == target.variable.name
        ]
        for address in addresses:
            if region := region_at(regions, address):
                placed.append((region, _segment(usage, target, address - region.base)))
        if not target.offsets and target.variable is None:
            indirect.append(_segment(usage, target, 0))
    named = {region.base for region, _ in placed}
    pointers = relocation_of(regions, [region.base for region in regions])
    for region in (each for each in regions if indirect and each.base not in named and not each.variable):
        if not len(pointers.find(region.data, region.base)) and (likeliest := _likeliest(indirect, region)):
            placed.append((region, likeliest))
    return make_layout(placed)


def _likeliest(indirect: Sequence[Segment], region: Region) -> Segment | None:
    """Which region a pointer in memory leads to is not known, so its contents have to tell."""
    plausible = [
        segment for segment in indirect if segment.element.is_float and _holds(region, segment.element)
    ]
    plausible = plausible or [segment for segment in indirect if not segment.element.is_float]
    choices = [segment for segment in plausible if segment.is_written] or plausible
    if len({segment.element for segment in choices}) != 1:
        return None
    is_read = any(segment.is_read for segment in plausible)
    is_mixed = any(segment.is_mixed or segment.element != choices[0].element for segment in indirect)
    return replace(choices[0], is_mixed=is_mixed, is_read=is_read)


def _holds(region: Region, element: CType) -> bool:
    """Whether it could be floats of this type. Everyday integers would be absurdly small ones."""
    with np.errstate(all="ignore"):
        sizes = np.abs(numbers_in(region.data, element).astype(np.float64))
        return bool(np.mean((sizes == 0) | ((sizes > 1e-20) & (sizes < 1e20))) > 0.9) if len(sizes) else False


def _segment(usage: Usage, target: Target, start: int) -> Segment:
    stores = {each: _written_by(each) for each in target.accesses if each.op in WRITES}
    stored = {
        _scalar_type(usage, value)
        for values in stores.values()
        for value in values
        if not isinstance(value, Const)
    }
    floats = [type for type in stored if type.is_float]
    element = floats[0] if len(floats) == 1 else target.element or c_types.UCHAR
    name = target_name(target, usage.program.interface)
    segment = Segment(start, name, element.element or element, target.is_written, is_read=target.is_read)
    if len(floats) != 1 or not any(instr.op in _ROUNDING for instr in usage.program.kernel.instructions()):
        return segment
    if len(stored) == 1:
        return replace(segment, is_rounded=True)
    period, offsets = _integer_members(usage, stores)
    return replace(segment, is_rounded=period > 0, is_mixed=True, period=period, integer_offsets=offsets)


def _written_by(access: Instr) -> list[Value]:
    return [origin(access.args[-1])] if access.op is Op.COMPARE_SWAP else data_of(access)


def _integer_members(usage: Usage, stores: dict[Instr, list[Value]]) -> tuple[int, frozenset[int]]:
    """A structure's size and its bytes that hold integers, if each thread writes one. Otherwise 0."""
    strides = Strides(usage.types.flow, usage.types.bits)
    period, *others = {strides[store.args[0]] for store in stores}
    if others or not isinstance(period, int) or period <= 0:
        return 0, frozenset()
    offsets: set[int] = set()
    for store, values in stores.items():
        address, offset = origin(store.args[0]), 0
        while step := usage.types.pointers.step(address):
            address = step.base
            offset += step.sign * step.offset.signed if isinstance(step.offset, Const) else 0
        if address.instr is None:  # it moves in a loop, from a start that is not followed
            return 0, frozenset()
        for value in values:
            if not _scalar_type(usage, value).is_float:
                offsets.update(byte % period for byte in range(offset, offset + value.type.size))
            offset += value.type.size
    return period, frozenset(offsets)


def _scalar_type(usage: Usage, value: Value) -> CType:
    """A word that is packed from halves counts as those."""
    pair = made_by(value, Op.OR)
    for part in pair.args if pair else ():
        if (widened := made_by(part, Op.ZEXT)) and widened.args[0].type.bits * 2 == value.type.bits:
            return _scalar_type(usage, origin(widened.args[0]))
    type = usage.types.number(value)
    return type if type.is_float else usage.types.number(_without_sign(usage, value))


def _without_sign(usage: Usage, value: Value) -> Value:
    """The float of which the value is a copy with another sign, as `tanhf` gives. Otherwise the value."""
    pending, seen = [value], {value}
    while pending:
        each = pending.pop()
        if each.type.is_float:
            return each
        sources = usage.types.flow.alternatives(each) or _kept_but_for_sign(usage, each)
        fresh = [source for source in sources if source not in seen and not isinstance(source, Const)]
        seen.update(fresh)
        pending += fresh
    return value


def _kept_but_for_sign(usage: Usage, value: Value) -> list[Value]:
    instr, sign = made_by(value, Op.AND, Op.OR, Op.XOR), 1 << value.type.bits - 1
    if instr is None:
        return []
    pairs = zip(instr.args, reversed(instr.args), strict=True)
    if instr.op is Op.AND:
        return [origin(kept) for kept, mask in pairs if bits_of(mask) == sign - 1]
    return [origin(kept) for kept, mask in pairs if usage.types.bits[mask] == sign]
