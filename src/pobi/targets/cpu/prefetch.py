"""Prefetches for the blocks that will run next.

A GPU kernel walks memory in an order that suits a GPU: a tile at a time, or in strides of the whole
grid. A processor's prefetcher sees many short, scattered runs in that. But a worker runs blocks in
order of x, and an address is usually linear in x, so where a later block will go is known.
"""

import math
from typing import NamedTuple

from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.nodes import Const, Instr, Value
from pobi.ir.ops import Op
from pobi.ir.types import Space, Special
from pobi.targets.cpu.environment import Environment
from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I32, I64, VOID, Val, const

# Far enough ahead to hide a miss, and near enough that the data is still cached when its turn comes.
_MIN_DISTANCE = 512
_MAX_DISTANCE = 32 * 1024
# A block that has more than that to itself probably walks up through it.
_WITHIN_BLOCK = 2048


class _Slope(NamedTuple):
    """How much a value probably grows from one block to the next: a number, perhaps times a parameter."""

    factor: int
    parameter: Instr | None = None


_FLAT = _Slope(0)


class Prefetcher:
    def __init__(self, warp: Warp, environment: Environment) -> None:
        self._writer = warp.writer
        self._params = environment.areas[Space.PARAM]
        self._slopes = _find_slopes(warp.analysis)
        self._covered: set[tuple[Value, int]] = set()

    def write(self, instr: Instr, pointer: Val, size: int) -> None:
        """Fetch a later block's share of an access to `size` bytes at the pointer."""
        slope, line = self._slopes.get(instr.args[0]), _nearest_line(instr.args[0])
        if instr.attrs.space not in (Space.GLOBAL, Space.GENERIC) or line in self._covered:
            return
        if slope is None or not slope.factor:
            return
        self._covered.add(line)
        ahead = self._writer.offset(pointer, self._distance(slope))
        for_reading, into_nearest_cache, as_data = (const(I32, code) for code in (0, 3, 1))
        for offset in range(0, size, CACHE_LINE):
            address = self._writer.offset(ahead, offset)
            self._writer.call("llvm.prefetch.p0", VOID, address, for_reading, into_nearest_cache, as_data)

    def _distance(self, slope: _Slope) -> Val:
        writer, parameter = self._writer, slope.parameter
        if abs(slope.factor) > _MAX_DISTANCE:
            return const(I64, _WITHIN_BLOCK)
        if parameter is None:
            return const(I64, slope.factor * math.ceil(_MIN_DISTANCE / abs(slope.factor)))
        assert isinstance(parameter.args[0], Const)
        address = writer.offset(self._params, parameter.args[0].bits)
        value = writer.load(kind_of(parameter.result.type), address, invariant=True)
        distance = writer.op("mul", writer.resize(value, "i64", signed=True), slope.factor)
        return writer.select(writer.compare("ule", distance, _MAX_DISTANCE), distance, _WITHIN_BLOCK)


def _nearest_line(address: Value) -> tuple[Value, int]:
    """The same for addresses that differ by a small constant."""
    instr = address.instr
    if instr is not None and instr.op is Op.ADD and isinstance(instr.args[1], Const):
        return instr.args[0], round(instr.args[1].signed / CACHE_LINE)
    return address, 0


def _find_slopes(analysis: Analysis) -> dict[Value, _Slope | None]:
    """None stands for unknown. A block's parameter is taken to behave as its first argument does."""
    slopes: dict[Value, _Slope | None] = {}
    for block in analysis.schedule.order:
        for instr in block.instrs:
            operands = [slopes.get(arg, _FLAT) for arg in instr.args]
            known = [slope for slope in operands if slope is not None]
            for result in instr.results:
                slopes[result] = _slope(instr, known) if len(known) == len(operands) else None
        for edge in block.edges:
            for param, arg in zip(edge.target.params, edge.args, strict=True):
                slopes.setdefault(param, slopes.get(arg, _FLAT))
    return slopes


def _slope(instr: Instr, operands: list[_Slope]) -> _Slope | None:
    if instr.op is Op.SPECIAL and instr.attrs.special is Special.BLOCK_X:
        return _Slope(1)
    moving = [position for position, slope in enumerate(operands) if slope.factor]
    if len(moving) != 1:
        return None if moving else _FLAT
    slope, other = operands[moving[0]], instr.args[-1 - moving[0]]
    match instr.op:
        case Op.ADD | Op.OR | Op.SEXT | Op.ZEXT | Op.TRUNC:
            return slope
        case Op.SUB:
            return slope._replace(factor=-slope.factor) if moving[0] else slope
        case Op.MUL if isinstance(other, Const):
            return slope._replace(factor=slope.factor * other.signed)
        case Op.MUL if slope.parameter is None and (parameter := _parameter_load(other)):
            return slope._replace(parameter=parameter)
        case Op.SHL if isinstance(instr.args[1], Const):
            return slope._replace(factor=slope.factor << min(instr.args[1].bits, instr.result.type.bits))
    return None


def _parameter_load(value: Value) -> Instr | None:
    instr = value.instr
    if instr is not None and instr.op in (Op.SEXT, Op.ZEXT):
        return _parameter_load(instr.args[0])
    if instr is None or instr.op is not Op.LOAD or instr.attrs.space is not Space.PARAM:
        return None
    return instr if isinstance(instr.args[0], Const) and instr.result is value else None
