"""A kernel that is compiled for one launch, in any way that `pobi tune` tries, must give the same bytes."""

import random
from dataclasses import replace

import pytest

from pobi.ir.passes import relaunch
from pobi.ir.verifier import verify
from pobi.jit.recipe import Recipe
from pobi.targets.cpu.compiler import compile_kernel
from pobi.targets.cpu.options import CpuOptions
from tests.support import cpu
from tests.support.random_kernels import FEATURES, generate

TOGETHER = {"private", "generic", "atomics", "barriers", "warps", "masks", "split", "locks"}
BLOCKS = [(64, 4, 1), (256, 1, 1), (8, 32, 1), (24, 3, 2), (64, 1, 1)]


def random_recipe(kernel, program, chance):
    recipe = Recipe(kernel.grid, kernel.block, width=chance.choice([0, 1, 8, 16, 32, 64, 64]))
    if relaunch.threads_are_independent(program):
        recipe = replace(recipe, new_block=chance.choice(BLOCKS))
    if relaunch.blocks_are_independent(program) and recipe.launched_grid[2] == 1:
        recipe = replace(recipe, strip=chance.choice([0, 1, 2]))
    params = kernel.params(kernel.buffers())
    scalars = (each.offset for each in program.interface.parameters if each.size == 4)
    known = {str(offset): params[offset : offset + 4].hex() for offset in scalars if chance.random() < 0.7}
    return replace(recipe, scalars=known, unroll=chance.random() < 0.3, prefetch=chance.random() < 0.5)


@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.full] * (seed > 5)) for seed in range(160)]
)
def test_a_recipe_changes_no_result(seed):
    chance = random.Random(seed)
    apart = [name for name, odds in FEATURES.items() if name not in TOGETHER and chance.random() < odds]
    kernel = generate(seed, features=apart if seed % 3 else None)
    buffers, program = kernel.buffers(), kernel.translate()
    recipe = random_recipe(kernel, program, chance)
    recipe.apply(program)
    verify(program)
    options = CpuOptions(
        "host", recipe.launched_block, width=recipe.width, prefetch=recipe.prefetch, unroll=recipe.unroll
    )
    image = cpu.LoadedImage(compile_kernel(program, options).image)
    image.launch(recipe.launched_grid, recipe.launched_block, kernel.params(buffers))
    assert not kernel.difference(buffers, kernel.interpret()), recipe
