"""A version of a kernel: the original's code or a model's, with the recipe by which it is compiled."""

from dataclasses import dataclass, replace

from pobi.assist.tuning.conditions import Conditions
from pobi.assist.tuning.targets import Target
from pobi.ir.interface import Dim3
from pobi.jit.recipe import Recipe


@dataclass(frozen=True)
class Rewrite:
    source: str
    code: bytes  # as cuModuleLoadData takes it
    kernel: str


@dataclass(frozen=True)
class Version:
    recipe: Recipe
    shared_size: int
    rewrite: Rewrite | None = None

    @staticmethod
    def plain(target: Target) -> "Version":
        geometry = target.sample.geometry
        return Version(Recipe(geometry.grid, geometry.block), geometry.shared_size)

    def changed(self, **fields: object) -> "Version":
        return replace(self, recipe=replace(self.recipe, **fields))  # type: ignore[arg-type]

    def conditions(self, target: Target) -> Conditions:
        return target.strict_conditions if self.rewrite else target.conditions

    def describe(self) -> str:
        recipe = self.recipe
        parts = {
            "the model's kernel": self.rewrite,
            f"blocks of {shape_text(recipe.launched_block)}": recipe.new_block,
            f"blocks in strips of {recipe.strip}": recipe.strip,
            "arguments as constants": recipe.scalars,
            f"vectors of {recipe.width}": recipe.width,
            "no prefetching": not recipe.prefetch,
            "unrolled loops": recipe.unroll,
        }
        return (
            ", ".join(part for part, applies in parts.items() if applies) or "the grid's size as a constant"
        )


def shape_text(shape: Dim3) -> str:
    x, y, z = shape
    return "x".join(map(str, [x, y, z] if z > 1 else [x, y] if y > 1 else [x]))
