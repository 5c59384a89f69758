"""The LLVM function that is being written, and the value that stands for each of the IR's."""

from collections.abc import Callable, Hashable

from pobi.ir.nodes import Const, Value
from pobi.ir.types import Special
from pobi.targets.amdgpu.processors import Target
from pobi.targets.llvm.arithmetic import kind_of
from pobi.targets.llvm.writer import I32, VOID, BasicBlock, Val, Writer, const

_REGISTERS = {
    Special.THREAD: "workitem.id.x",
    Special.THREAD_X: "workitem.id.x",
    Special.THREAD_Y: "workitem.id.y",
    Special.THREAD_Z: "workitem.id.z",
    Special.BLOCK_X: "workgroup.id.x",
    Special.BLOCK_Y: "workgroup.id.y",
    Special.BLOCK_Z: "workgroup.id.z",
}


class Values:
    def __init__(self, writer: Writer, target: Target) -> None:
        self.writer = writer
        self.target = target
        self._values: dict[Value, Val] = {}
        self._remembered: dict[tuple[BasicBlock, Hashable], Val] = {}

    def __getitem__(self, value: Value) -> Val:
        return const(kind_of(value.type), value.bits) if isinstance(value, Const) else self._values[value]

    def __setitem__(self, value: Value, held: Val) -> None:
        self._values[value] = held

    def once(self, key: Hashable, write: Callable[[], Val]) -> Val:
        """Write something the first time that the current block needs it."""
        place = (self.writer.block, key)
        if place not in self._remembered:
            self._remembered[place] = write()
        return self._remembered[place]

    def special(self, special: Special) -> Val:
        return self.writer.call(f"llvm.amdgcn.{_REGISTERS[special]}", I32)

    def command(self, intrinsic: str, *args: Val) -> None:
        self.writer.call(f"llvm.amdgcn.{intrinsic}", VOID, *args)
