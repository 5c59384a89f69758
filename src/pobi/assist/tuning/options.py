"""The search that needs no model. It varies one setting at a time, and keeps what is faster."""

import math
from collections.abc import Callable, Iterator

from pobi.assist.tuning.targets import Target
from pobi.assist.tuning.versions import Version
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Program
from pobi.ir.passes import relaunch
from pobi.targets.cpu.width import possible_widths

_PASSES = 2  # since the best of one setting depends on the others
_WORTH_KEEPING = 1.03
_MOST_STRIPS = 65535  # they are the grid's third dimension
_LINES: list[Dim3] = [(1024, 1, 1), (256, 1, 1), (64, 1, 1)]
_TILES: list[Dim3] = [(256, 1, 1), (64, 4, 1), (32, 32, 1), (16, 16, 1), (8, 32, 1)]
_STRIP_WIDTHS = (1, 8)


class OptionSearch:
    def __init__(self, target: Target, program: Program, is_cpu: bool) -> None:
        """`program` is the kernel whose options are searched, which may be a model's."""
        self._target, self._program, self._is_cpu = target, program, is_cpu

    def run(self, start: Version, speed_of: Callable[[Version], float]) -> None:
        """`speed_of` gives 0 for a version that is wrong, and remembers those that it has seen."""
        settings = [
            self._constants,
            self._blocks,
            self._widths,
            self._strips,
            self._switches,
        ]
        best, speed = start, speed_of(start)
        for setting in settings * _PASSES:
            for version in list(setting(best)):
                if self._fits(version) and (found := speed_of(version)) > speed * _WORTH_KEEPING:
                    best, speed = version, found

    def _constants(self, version: Version) -> Iterator[Version]:
        scalars = {str(offset): data.hex() for offset, data in self._target.scalars.items()}
        yield version.changed(scalars={} if version.recipe.scalars else scalars)

    def _blocks(self, version: Version) -> Iterator[Version]:
        recipe = version.recipe
        if relaunch.threads_are_independent(self._program):
            extents = [blocks * threads for blocks, threads in zip(recipe.grid, recipe.block, strict=True)]
            for shape in _TILES if extents[1] > 1 else _LINES:
                if all(size <= extent for size, extent in zip(shape, extents, strict=True)):
                    yield version.changed(new_block=None if shape == recipe.block else shape)

    def _widths(self, version: Version) -> Iterator[Version]:
        """A vector that spans rows of the block has to gather, so a wider one comes with longer rows."""
        is_free, block = relaunch.threads_are_independent(self._program), version.recipe.launched_block
        widths = possible_widths(self._program.kernel, block, is_free) if self._is_cpu else []
        for width in reversed(widths):
            if block[0] % width == 0 or block[0] == math.prod(block):
                yield version.changed(width=width)
            elif is_free and block[2] == 1:
                yield version.changed(width=width, new_block=(width, max(math.prod(block) // width, 1), 1))

    def _strips(self, version: Version) -> Iterator[Version]:
        x, y, z = version.changed(strip=0).recipe.launched_grid
        if y > 1 and z == 1 and relaunch.blocks_are_independent(self._program):
            yield from (version.changed(strip=width) for width in _STRIP_WIDTHS if width < x)

    def _switches(self, version: Version) -> Iterator[Version]:
        if self._is_cpu:
            yield version.changed(unroll=not version.recipe.unroll)
            yield version.changed(prefetch=not version.recipe.prefetch)

    def _fits(self, version: Version) -> bool:
        recipe, kernel = version.recipe, self._program.interface
        is_allowed = not recipe.new_block or (
            not kernel.required_block and math.prod(recipe.new_block) <= (kernel.max_threads or math.inf)
        )
        return is_allowed and max(recipe.launched_grid[1:]) <= _MOST_STRIPS
