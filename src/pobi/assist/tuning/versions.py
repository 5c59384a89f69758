"""A version of a kernel: the original's code or a model's, with the recipe by which it is compiled."""

from dataclasses import dataclass, replace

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

    def is_faithful(self, target: Target) -> bool:
        """Whether its threads are the original's and do what those do, so only pobi could be at fault."""
        return self.rewrite is None and self.recipe.grid == target.sample.geometry.grid

    def describe(self, target: Target) -> str:
        recipe = self.recipe
        parts = ["the model's kernel"] * bool(self.rewrite)
        if not self.rewrite and recipe.grid != target.sample.geometry.grid:
            parts.append(f"a grid of {shape_text(recipe.grid)}")
        parts += [f"blocks of {shape_text(recipe.new_block)}"] if recipe.new_block else []
        parts += [f"blocks in strips of {recipe.strip}"] * bool(recipe.strip)
        parts += ["arguments as constants"] * bool(recipe.scalars)
        parts += [f"vectors of {recipe.width}"] * bool(recipe.width)
        parts += ["no prefetching"] * (not recipe.prefetch) + ["unrolled loops"] * recipe.unroll
        return ", ".join(parts) or "the grid's size as a constant"


def shape_text(shape: Dim3) -> str:
    x, y, z = shape
    return "x".join(map(str, [x, y, z] if z > 1 else [x, y] if y > 1 else [x]))
