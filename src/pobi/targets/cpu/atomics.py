"""Atomic operations, one lane after another.

A block runs on one host thread, so its shared and local memory need no lock.
"""

from collections.abc import Callable

from pobi.ir.nodes import Const, Instr
from pobi.ir.ops import Op
from pobi.ir.types import Combine, Space, Type
from pobi.targets.cpu import halves
from pobi.targets.cpu.addresses import Addresses
from pobi.targets.cpu.lane_loops import LaneLoops, Lanes
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I1, Kind, Val, Writer, const

_LOCKED_INSTRUCTIONS = {Combine.ADD: "add", Combine.EXCHANGE: "xchg"}


class Atomics:
    def __init__(self, warp: Warp, addresses: Addresses, loops: LaneLoops) -> None:
        self._warp = warp
        self._addresses = addresses
        self._loops = loops

    def write(self, instr: Instr) -> list[Val]:
        warp, writer = self._warp, self._warp.writer
        update = _Update(instr, warp.machine.has_f16c)
        operands = [writer.cast("bitcast", warp.vector(arg), update.kind.element) for arg in instr.args[1:]]
        is_private = instr.attrs.space in (Space.SHARED, Space.LOCAL)
        update.gives_old = instr.result in self._addresses.needed
        result = update.kind.times(warp.width) if update.gives_old else None
        if warp.is_uniform(instr.args[0]) and not is_private:
            pointer = self._addresses.first(instr).first
            olds = self._loops.call(
                f"{update.name}.together", [pointer], operands, result, update.all_at_once
            )
        else:
            base, indices, scale = self._addresses.scattered(instr)
            apply = update.unlocked if is_private else update.locked

            # A constant, as in counting, becomes part of the helper's instruction.
            last = instr.args[-1]
            constants = [const(update.kind, last.bits)] if isinstance(last, Const) else []
            operands = operands[: len(operands) - len(constants)]

            def each_lane(writer: Writer, base: Val, index: Val, *operands: Val) -> Val | None:
                old = apply(writer, writer.offset(base, index, scale), *operands, *constants)
                return old if update.gives_old else None

            name = ".".join([update.name, apply.__name__, str(scale), *(each.text for each in constants)])
            olds = self._loops.map(name, [base], [indices, *operands], result, each_lane)
        return [writer.bitcast(old, warp.kind(instr.result)) for old in olds]


class _Update:
    """One kind of atomic operation, on values held as integers."""

    def __init__(self, instr: Instr, has_f16c: bool) -> None:
        self._type = instr.result.type
        self._combine = None if instr.op is Op.COMPARE_SWAP else instr.attrs.combine
        self._has_f16c = has_f16c
        self.kind = Kind(f"i{self._type.bits}")
        self.name = f"atomic.{self._combine or 'swap'}.{self._type}"
        self.gives_old = True

    def unlocked(self, writer: Writer, pointer: Val, *operands: Val) -> Val:
        old = writer.load(self.kind, pointer)
        writer.store(self._new_value(writer, old, *operands), pointer)
        return old

    def locked(self, writer: Writer, pointer: Val, *operands: Val) -> Val:
        if self._combine is None:
            return _compare_swap(writer, pointer, *operands)[0]
        if self._combine in _LOCKED_INSTRUCTIONS and self._type.is_int:
            name = _LOCKED_INSTRUCTIONS[self._combine]
            return writer.emit(self.kind, f"atomicrmw {name} {pointer}, {operands[0]} seq_cst")
        return self._retry(writer, pointer, lambda old: self._new_value(writer, old, *operands))

    def all_at_once(self, lanes: Lanes) -> None:
        """Apply every lane's update to one address, in order, with a single locked instruction."""

        def step(*values: Val) -> tuple[Val | None, list[Val]]:
            *operands, old = values
            return old if self.gives_old else None, [self._new_value(lanes.writer, old, *operands)]

        self._retry(lanes.writer, lanes.scalars[0], lambda old: lanes.each(step, [old])[0])

    def _retry(self, writer: Writer, pointer: Val, new_value: Callable[[Val], Val]) -> Val:
        def attempt(expected: Val) -> tuple[Val, list[Val]]:
            found, swapped = _compare_swap(writer, pointer, expected, new_value(expected))
            return writer.op("xor", swapped, 1), [found]

        first = writer.emit(
            self.kind, f"load atomic {self.kind}, {pointer} monotonic, align {self.kind.size}"
        )
        return writer.do_while([first], attempt)[0]

    def _new_value(self, writer: Writer, old: Val, *operands: Val) -> Val:
        operand = operands[-1]
        match self._combine:
            case None:
                return writer.select(writer.compare("eq", old, operands[0]), operand, old)
            case Combine.EXCHANGE:
                return operand
            case Combine.ADD if self._type.is_float:
                return self._add_floats(writer, old, operand)
            case Combine.INC:
                return writer.select(writer.compare("ult", old, operand), writer.op("add", old, 1), 0)
            case Combine.DEC:
                lower = writer.op("sub", old, 1)
                return writer.select(writer.compare("ult", lower, operand), lower, operand)
            case Combine.SMIN | Combine.SMAX | Combine.UMIN | Combine.UMAX:
                return writer.intrinsic(self._combine, old, operand)
        return writer.op(self._combine, old, operand)

    def _add_floats(self, writer: Writer, *bits: Val) -> Val:
        if self._type in (Type.F32, Type.F64):
            addends = [writer.bitcast(value, kind_of(self._type)) for value in bits]
            return writer.bitcast(writer.op("fadd", *addends), self.kind)
        addends = [halves.widen(writer, value, self._type, self._has_f16c) for value in bits]
        return halves.narrow(writer, writer.op("fadd", *addends), self._type, self._has_f16c)


def _compare_swap(writer: Writer, pointer: Val, expected: Val, new: Val) -> tuple[Val, Val]:
    """What memory held, and whether it was replaced."""
    pair = Kind(f"{{ {expected.kind}, i1 }}")
    outcome = writer.emit(pair, f"cmpxchg {pointer}, {expected}, {new} seq_cst seq_cst")
    return writer.emit(expected.kind, f"extractvalue {outcome}, 0"), writer.emit(
        I1, f"extractvalue {outcome}, 1"
    )
