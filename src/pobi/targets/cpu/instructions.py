"""Writes each instruction that is not control flow, for all the lanes of a warp."""

from collections.abc import Callable

from pobi.ir.dots import find_dot
from pobi.ir.nodes import Instr, Value
from pobi.ir.ops import MATRIX_OPS, Op
from pobi.ir.types import Service, Type
from pobi.targets.cpu import halves, x86
from pobi.targets.cpu.addresses import Addresses
from pobi.targets.cpu.atomics import Atomics
from pobi.targets.cpu.dots import write_dot
from pobi.targets.cpu.environment import Environment
from pobi.targets.cpu.lane_loops import LaneLoops, interleave
from pobi.targets.cpu.matrix.calls import MatrixCalls
from pobi.targets.cpu.memory import Memory
from pobi.targets.cpu.options import CpuOptions
from pobi.targets.cpu.prefetch import Prefetcher
from pobi.targets.cpu.remarks import Cost
from pobi.targets.cpu.sanitizer_calls import SanitizerCalls
from pobi.targets.cpu.warp import Warp
from pobi.targets.cpu.warp_ops import WarpOps
from pobi.targets.llvm import arithmetic
from pobi.targets.llvm.writer import I64, Val, Writer


class Instructions:
    def __init__(self, warp: Warp, environment: Environment, options: CpuOptions) -> None:
        self._warp = warp
        self._writer = warp.writer
        self._environment = environment
        self._addresses = Addresses(warp, environment)
        self._loops = LaneLoops(warp)
        self._sanitizer = SanitizerCalls(warp, warp.first_thread)
        prefetcher = Prefetcher(warp, environment) if options.prefetch else None
        memory = Memory(warp, self._addresses, self._loops, prefetcher, is_hot=options.grid is not None)
        self.costs = memory.costs
        atomics = Atomics(warp, self._addresses, self._loops)
        warp_ops = WarpOps(warp)
        self._writers: dict[Op, Callable[[Instr], list[Val]]] = {
            Op.LOAD: memory.load,
            Op.STORE: memory.store,
            Op.FENCE: memory.fence,
            Op.ATOMIC: atomics.write,
            Op.COMPARE_SWAP: atomics.write,
            Op.WARP_SYNC: lambda instr: [],
            Op.BALLOT: warp_ops.ballot,
            Op.SHUFFLE: warp_ops.shuffle,
            Op.MATCH: warp_ops.match,
            Op.REDUCE: warp_ops.reduce,
            Op.ACTIVE_MASK: warp_ops.active_mask,
            **dict.fromkeys(MATRIX_OPS, MatrixCalls(warp, environment).write),
            Op.GET: self._get,
            Op.SET: self._set,
            Op.ADDRESS: self._address,
            Op.SPECIAL: self._special,
            Op.CLOCK: lambda instr: [self._writer.call("pobi_clock", I64)],
            Op.SERVICE: self._service,
        }

    def write(self, instr: Instr) -> None:
        is_needed = self._addresses.is_needed(instr)
        if is_needed and instr.op.is_pure and self._addresses.lanes.row_reach(instr.result) is not None:
            self._warp.define(instr.result, *self._addresses.divide(instr, lambda: self._compute(instr)))
            self.costs[instr] = Cost.ROWS
            return
        held = self._writers.get(instr.op, self._compute)(instr) if is_needed else []
        for result, value in zip(instr.results, held, strict=bool(held)):
            self._warp.define(result, value)
        for result in instr.results:
            self._addresses.write_probe(result)

    def define(self, value: Value, held: Val) -> None:
        """Bind a value that control flow makes."""
        self._warp.define(value, held)
        self._addresses.write_probe(value)

    def _compute(self, instr: Instr) -> list[Val]:
        warp = self._warp
        if warp.analysis.shape(instr.result).exact:
            return [self._lower(self._writer, instr, [warp.scalar(arg) for arg in instr.args])]
        if instr.op is Op.SELECT and warp.is_uniform(instr.args[0]):
            return [self._writer.select(warp.scalar(instr.args[0]), *map(warp.vector, instr.args[1:]))]
        if dot := find_dot(instr):
            return [write_dot(warp, dot)]
        args = [warp.vector(arg) for arg in instr.args]
        if (
            instr.op in arithmetic.DIVISIONS
            and instr.result.type is Type.I64
            and not _is_cheap_division(instr)
        ):

            def divide(writer: Writer, *operands: Val) -> Val:
                return arithmetic.divide(writer, instr.op, *operands)

            self.costs[instr] = Cost.DIVISION
            return self._loops.map(str(instr.op), [], args, args[0].kind, divide)
        return [self._lower(self._writer, instr, args)]

    def _lower(self, writer: Writer, instr: Instr, args: list[Val]) -> Val:
        machine = self._warp.machine
        if x86.rounds_natively(machine, instr):
            return x86.rounded(writer, instr, args)
        if instr.op is Op.FCONVERT and instr.args[0].type is Type.F16:
            return halves.widen(writer, args[0], Type.F16, machine.has_f16c)
        if instr.op is Op.FCONVERT and instr.result.type is Type.F16:
            return halves.narrow(writer, args[0], Type.F16, machine.has_f16c)
        return arithmetic.lower(writer, instr, args)

    def _get(self, instr: Instr) -> list[Val]:
        return [self._warp.frame.load(instr.attrs.cell, self._warp.kind(instr.result))]

    def _set(self, instr: Instr) -> list[Val]:
        warp, cell = self._warp, instr.attrs.cell
        value = warp.vector(instr.args[0])
        if not warp.is_full:
            value = self._writer.select(warp.lanes(), value, warp.frame.load(cell, value.kind))
        warp.frame.store(cell, value)
        return []

    def _special(self, instr: Instr) -> list[Val]:
        # The mask changes nothing, but tells LLVM the alignment.
        first_thread = self._writer.op("and", self._warp.first_thread.get(), -self._warp.width)
        return [self._environment.special(instr.attrs.special, first_thread)]

    def _address(self, instr: Instr) -> list[Val]:
        assert instr.attrs.variable is not None
        return [self._environment.address(instr.attrs.variable)]

    def _service(self, instr: Instr) -> list[Val]:
        if instr.attrs.service is Service.SANITIZE:
            return self._sanitizer.write(instr)
        name = f"pobi_{instr.attrs.service}"

        def ask(writer: Writer, args: Val) -> Val:
            buffer = writer.alloca(args.kind)
            writer.store(args, buffer)
            return writer.call(name, I64, buffer)

        args = interleave(self._writer, [self._warp.vector(arg) for arg in instr.args])
        return self._loops.map(f"each.{name}", [], [args], I64.times(self._warp.width), ask)


def _is_cheap_division(instr: Instr) -> bool:
    divisor = arithmetic.plain_divisor(instr)
    return divisor is not None and divisor & (divisor - 1) == 0
