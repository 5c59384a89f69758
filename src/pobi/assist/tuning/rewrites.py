"""Turns a model's CUDA into a version of a target, or says why it cannot stand in for the original."""

import math
import re
from functools import cached_property

from pobi.assist.candidates import compile_text
from pobi.assist.dialogue import RejectedError
from pobi.assist.tuning.targets import Target
from pobi.assist.tuning.versions import Rewrite, Version
from pobi.capture.elements import read_module
from pobi.capture.verify.pairing import pair_kernels
from pobi.decompiler import Decompilation, decompile
from pobi.decompiler.demangling import short_name
from pobi.decompiler.usage import Usage
from pobi.errors import PobiError
from pobi.ir.interface import Dim3
from pobi.ir.nodes import Program, Variable
from pobi.ir.types import Space
from pobi.jit.recipe import Recipe
from pobi.toolkit.kernels import Kernel

LAUNCH_FORM = "// launch: grid X,Y,Z block X,Y,Z shared BYTES"

_SHAPE = r"([0-9]{1,10}(?:\s*,\s*[0-9]{1,10}){0,2})"
_LAUNCH = re.compile(rf"grid\s+{_SHAPE}\s+block\s+{_SHAPE}(?:\s+shared\s+([0-9]{{1,6}}))?")
_LAUNCH_LINE = re.compile(r"(?m)^\s*//\s*launch:(.*)$")
_FLAGS_LINE = re.compile(r"\A\s*//\s*nvcc\b.*\n")
_LARGEST_GRID = (2**31 - 1, 65535, 65535)
_MOST_THREADS = 1024
_MOST_GROWTH = 1024  # in the number of blocks, beyond which a launch would hardly end


class Rewriter:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._versions: dict[str, Version] = {}

    @cached_property
    def _decompiled(self) -> Decompilation:
        reference = self._target.reference
        return decompile([Kernel(reference.name, reference.name, reference.module)])

    @property
    def original_source(self) -> str:
        geometry = self._target.sample.geometry
        grid, block = (",".join(map(str, shape)) for shape in (geometry.grid, geometry.block))
        launch = f"// launch: grid {grid} block {block} shared {geometry.shared_size}\n"
        return self._with_flags(launch + _FLAGS_LINE.sub("", self._decompiled.text))

    def version_of(self, answer: str) -> Version:
        source = self._with_flags(answer)
        if source not in self._versions:
            self._versions[source] = self._compile(source)
        return self._versions[source]

    def program_of(self, version: Version) -> Program:
        reference, rewrite = self._target.reference, version.rewrite
        module = read_module(rewrite.code, reference.capability) if rewrite else reference.module
        return Usage(module.translate(rewrite.kernel if rewrite else reference.name)).program

    def _with_flags(self, text: str) -> str:
        """They are not the model's to choose. With lines, faults and remarks can name their places."""
        return f"// nvcc {' '.join(self._decompiled.flags)} -lineinfo\n{_FLAGS_LINE.sub('', text).strip()}\n"

    def _compile(self, source: str) -> Version:
        reference = self._target.reference
        grid, block, shared_size = self._launch_in(source)
        candidate = compile_text(source, reference.capability)
        try:
            kernel = pair_kernels([reference.name], candidate.kernels, reference.name)[reference.name]
        except PobiError as error:
            raise RejectedError(f"It cannot be launched: {error}") from None
        if refusal := reference.refusal(kernel):
            raise RejectedError(f"It cannot take the original's place: {refusal}.")
        usage = Usage(read_module(candidate.code, reference.capability).translate(kernel.name))
        self._refuse_own_state(usage)
        recipe = Recipe(grid, block, constants=self._places_of_constants(usage.program))
        return Version(recipe, shared_size, Rewrite(source, candidate.code, kernel.name))

    def _launch_in(self, source: str) -> tuple[Dim3, Dim3, int]:
        original = self._target.sample.geometry
        line = _LAUNCH_LINE.search(source)
        if line is None:
            return original.grid, original.block, original.shared_size
        match = _LAUNCH.fullmatch(line[1].strip())
        if match is None:
            raise RejectedError(f"Write the launch with plain numbers, as `{LAUNCH_FORM}`.")
        grid, block = _shape(match[1]), _shape(match[2])
        fits = all(0 < size <= most for size, most in zip(grid, _LARGEST_GRID, strict=True))
        is_modest = math.prod(grid) <= _MOST_GROWTH * math.prod(original.grid + original.block)
        if not (fits and is_modest and 0 < math.prod(block) <= _MOST_THREADS):
            raise RejectedError(
                f"That launch is empty or too large. A block has up to {_MOST_THREADS} threads."
            )
        return grid, block, int(match[3] or 0)

    def _is_the_originals(self, variable: Variable) -> bool:
        twin = self._target.reference.variables.get(variable.name)
        return twin is not None and (twin.size, twin.space) == (variable.size, variable.space)

    def _refuse_own_state(self, usage: Usage) -> None:
        """With it, a kernel could answer from an earlier launch, and two streams would share it."""
        for variable in (each.variable for each in usage.targets if each.is_written):
            if variable and variable.space is Space.GLOBAL and not self._is_the_originals(variable):
                raise RejectedError(
                    f"It writes to {short_name(variable.name)}, which the original does not have."
                )

    def _places_of_constants(self, program: Program) -> dict[str, int]:
        """A launch has one bank of constants, which is either the original's or the new module's."""
        constants = [each for each in program.variables if each.space is Space.CONSTANT]
        own = [each.name for each in constants if not self._is_the_originals(each)]
        if len(own) == len(constants):
            return {}
        if own:
            raise RejectedError(
                f"It may have no constant memory of its own. Make {short_name(own[0])} __device__."
            )
        return {each.name: self._target.reference.variables[each.name].place for each in constants}


def _shape(text: str) -> Dim3:
    x, y, z = [*map(int, text.split(",")), 1, 1][:3]
    return x, y, z
