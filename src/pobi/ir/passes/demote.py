"""Moves values through storage where a later change of control flow would break their SSA form."""

from collections.abc import Callable
from typing import Protocol

from pobi.ir.builder import Builder
from pobi.ir.edit import defining_blocks
from pobi.ir.nodes import Block, Function, Value


class Storage(Protocol):
    def save(self, builder: Builder, value: Value) -> None: ...

    def restore(self, builder: Builder, value: Value) -> Value: ...


def demote(function: Function, is_direct: Callable[[Block, Block], bool], storage: Storage) -> None:
    """Save a value where it is made and restore it where it is used, unless `is_direct(maker, user)`."""
    home = defining_blocks(function)
    demoted: set[Value] = set()
    for block in function.blocks:
        builder = Builder(function, block)
        instrs, block.instrs = block.instrs, []
        restored: dict[Value, Value] = {}
        for instr in instrs:
            for value in instr.uses():
                if value in home and value not in restored and not is_direct(home[value], block):
                    restored[value] = storage.restore(builder, value)
            instr.replace(restored)
            block.instrs.append(instr)
        demoted.update(restored)
    for block in function.blocks:
        builder = Builder(function, block)
        instrs, block.instrs = block.instrs, []
        made = block.params
        for instr in instrs:
            for value in made:
                if value in demoted:
                    storage.save(builder, value)
            block.instrs.append(instr)
            made = instr.results
