"""Writes the calls that carry out a kernel's matrix operations."""

from collections.abc import Hashable
from typing import NamedTuple

from pobi.ir.lockstep.linear import LinearForms
from pobi.ir.nodes import Block, Instr, Value
from pobi.ir.ops import MATRIX_OPS, Op
from pobi.ir.types import WARP_SIZE, Rounding, Type
from pobi.targets.cpu.environment import Environment
from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.cpu.matrix import slots
from pobi.targets.cpu.matrix.accesses import Rows, write_load, write_store
from pobi.targets.cpu.matrix.products import write_product
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I8, PTR, VOID, Val, const

Terms = tuple[tuple[Value, int], ...]


class _Address(NamedTuple):
    """A sum of multiples. Unrolled accesses differ only in what is uniform, so they share one slot."""

    constant: int
    uniform: Terms
    varying: Terms


def has_helper(instr: Instr) -> bool:
    """The other forms need `lower_matrix`."""
    return instr.attrs.rounding is Rounding.NEAREST


class MatrixCalls:
    def __init__(self, warp: Warp, environment: Environment) -> None:
        self._warp = warp
        self._writer = warp.writer
        self._areas = environment.areas
        self._addresses: dict[Instr, _Address] = {}
        self._placements: dict[Instr, slots.Placement] = {}
        self._wanted_as_vectors: set[Value] = set()
        blocks = warp.analysis.schedule.blocks()
        if any(instr.op in MATRIX_OPS for block in blocks for instr in block.instrs):
            self._forms = LinearForms(warp.analysis)
            size = max(map(self._plan, blocks))
            self._slots = self._writer.alloca(I8.times(size), CACHE_LINE)

    def write(self, instr: Instr) -> list[Val]:
        """Defines only those results that are wanted outside their slots, and so returns none."""
        warp, writer, placement = self._warp, self._writer, self._placements[instr]
        assert warp.width == WARP_SIZE and has_helper(instr)
        for position in placement.to_fill:
            writer.store(self._operand(instr, position), self._slot(placement.operands[position]), CACHE_LINE)
        args = [self._slots, *slots.pack_numbers(placement.operands + placement.results)]
        if instr.op is Op.MMA:
            name = f"mma.{instr.attrs.product}"
        else:
            name = f"{instr.op}.{instr.attrs.fragment}.{instr.args[0].type}"
            args += [self._areas.get(instr.attrs.space, Val(PTR, "null")), self._uniform_part(instr)]
        if name not in writer.module.functions:
            self._define(name, instr, args)
        writer.call(name, VOID, *args)
        for result, number in zip(instr.results, placement.results, strict=True):
            if result in self._wanted_as_vectors:
                warp.define(result, writer.load(warp.kind(result), self._slot(number), CACHE_LINE))
        return []

    def _define(self, name: str, instr: Instr, args: list[Val]) -> None:
        helper = self._writer.module.define(name, VOID, [arg.kind for arg in args])
        area, *words = helper.params
        helper.unaliased.add(area)
        pointers = slots.unpack_pointers(helper, area, words, len(instr.args) + len(instr.results))
        if instr.attrs.product is not None:
            write_product(helper, self._warp.machine, instr.attrs.product, pointers)
        else:
            assert instr.attrs.fragment is not None
            addresses, *registers = pointers
            rows = Rows(area=helper.params[-2], common=helper.params[-1], own=addresses)
            write_access = write_load if instr.op is Op.LOAD_MATRIX else write_store
            write_access(helper, instr.attrs.fragment, rows, registers)
        helper.finish()

    # Planning

    def _plan(self, block: Block) -> int:
        """Place the block's operations, and return the bytes that they need."""
        instrs = [instr for instr in block.instrs if instr.op in MATRIX_OPS]
        in_slots = {result for instr in instrs for result in instr.results}
        for instr in block.instrs:
            if instr.op not in MATRIX_OPS:
                self._wanted_as_vectors.update(instr.uses())
                continue
            self._wanted_as_vectors.update(arg for arg in instr.args if arg not in in_slots)
            if instr.op is not Op.MMA:
                self._wanted_as_vectors.add(instr.args[0])
                self._addresses[instr] = self._split(instr.args[0])
        placements, size = slots.place([self._step(instr) for instr in instrs])
        self._placements.update(zip(instrs, placements, strict=True))
        return size

    def _split(self, address: Value) -> _Address:
        form = self._forms.of(address)
        uniform = tuple(item for item in form.terms.items() if self._warp.is_uniform(item[0]))
        return _Address(
            form.constant, uniform, tuple(item for item in form.terms.items() if item not in uniform)
        )

    def _step(self, instr: Instr) -> slots.Step:
        operands: list[tuple[Hashable, Type]] = [(arg, arg.type) for arg in instr.args]
        if instr in self._addresses:
            operands[0] = (frozenset(self._addresses[instr].varying), instr.args[0].type)
        return slots.Step(operands, [(result, result.type) for result in instr.results])

    # Operands

    def _slot(self, number: int) -> Val:
        return self._writer.offset(self._slots, number * slots.UNIT)

    def _operand(self, instr: Instr, position: int) -> Val:
        if position or instr not in self._addresses:
            return self._warp.vector(instr.args[position])
        total = const(kind_of(instr.args[0].type, WARP_SIZE), 0)
        for term, factor in self._addresses[instr].varying:
            total = self._add_multiple(total, self._warp.vector(term), factor)
        return total

    def _uniform_part(self, instr: Instr) -> Val:
        address = self._addresses[instr]
        total = const(kind_of(instr.args[0].type), 0)
        for term, factor in address.uniform:
            total = self._add_multiple(total, self._warp.scalar(term), factor)
        return self._writer.op("add", total, address.constant)

    def _add_multiple(self, total: Val, value: Val, factor: int) -> Val:
        return self._writer.op("add", total, value if factor == 1 else self._writer.op("mul", value, factor))
