"""How a tuned kernel is compiled. Winners are stored with this as JSON, so fields may only be added."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from pobi.errors import PobiError
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Program
from pobi.ir.passes import relaunch
from pobi.ir.types import Space


@dataclass(frozen=True)
class Recipe:
    grid: Dim3  # as the kernel sees them
    block: Dim3
    new_block: Dim3 | None = None  # into which its threads are regrouped
    strip: int = 0  # the width of the strips in which blocks run; 0 for row by row
    scalars: dict[str, str] = field(default_factory=dict)  # known arguments in hexadecimal, by offset
    constants: dict[str, int] = field(default_factory=dict)  # their places in another module's bank
    width: int = 0  # this and the rest are the CPU's options
    prefetch: bool = True
    unroll: bool = False

    @staticmethod
    def from_fields(fields: Any) -> "Recipe":
        try:
            shapes: Any = {name: tuple(each) for name, each in fields.items() if isinstance(each, list)}
            return Recipe(**fields | shapes)
        except (TypeError, AttributeError):
            raise PobiError("the kernel was tuned by a later pobi. Upgrade pobi, or tune it again.") from None

    def encode(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"), sort_keys=True)

    @property
    def launched_block(self) -> Dim3:
        return self.new_block or self.block

    @property
    def launched_grid(self) -> Dim3:
        return (
            relaunch.grid_of_strips(self._regrouped_grid, self.strip) if self.strip else self._regrouped_grid
        )

    @property
    def _regrouped_grid(self) -> Dim3:
        return relaunch.regrouped_grid(self.grid, self.block, self.launched_block)

    def apply(self, program: Program) -> None:
        for variable in (each for each in program.variables if each.space is Space.CONSTANT):
            variable.place = self.constants.get(variable.name, variable.place)
        relaunch.fix_parameters(program, {int(at): bytes.fromhex(data) for at, data in self.scalars.items()})
        relaunch.fix_shape(program, self.grid, self.block)
        if self.new_block:
            relaunch.regroup(program, self.grid, self.block, self.new_block)
        if self.strip:
            relaunch.order_in_strips(program, self._regrouped_grid, self.strip)
