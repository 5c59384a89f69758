"""The worker's tasks on a module: index it, and measure or compile one of its kernels."""

import json
from collections.abc import Sequence
from dataclasses import replace

from pobi.containers import find_code
from pobi.errors import PobiError
from pobi.front_end import open_module
from pobi.ir.layout import pack, shared_layout
from pobi.ir.nodes import Program
from pobi.ir.passes.snapshot_reads import hazards, snapshot_reads
from pobi.jit import wire
from pobi.jit.index import encode_index
from pobi.jit.protocol import Job, Task
from pobi.jit.recipe import Recipe
from pobi.jit.sites import encode_sites
from pobi.targets.choice import compile_for_gpu
from pobi.targets.cpu.options import INSTRUCTION_SETS, CpuOptions, Mode
from pobi.targets.gpu.options import GpuOptions

# Checking takes about a second for this much text.
LARGEST_CHECKED_TEXT = 512 << 10


class OpenModule:
    """A module that has been decompressed and scanned."""

    def __init__(self, bundle: memoryview, origin: str, capability: int, lifts: bool) -> None:
        (code,) = find_code(bundle, origin)
        self._ptx = open_module(code, capability, lifts)
        self.size = self._ptx.size
        self._is_plain_text = any(piece.plain_text for piece in code.pieces)

    def perform(self, job: Job) -> bytes:
        if job.task is Task.INDEX:
            return self._index()
        if job.task is Task.ATTRIBUTES:
            return self._attributes(job.kernel)
        return self._gpu_image(job) if job.task is Task.GPU_IMAGE else self._cpu_image(job)

    def _index(self) -> bytes:
        # Programs expect bad text to fail as it is loaded. A fatbin's PTX, like any long text, comes from a
        # compiler, so there each kernel is parsed only when it is launched.
        if self._is_plain_text and self.size <= LARGEST_CHECKED_TEXT:
            self._ptx.check()
        return encode_index(self._ptx.index)

    def _attributes(self, kernel: str) -> bytes:
        program = self._ptx.translate(kernel)
        local_memory = pack(local for function in program.functions.values() for local in function.locals)
        found = hazards(program)
        offsets = (offset for hazard in found for offset in hazard)
        return wire.u32(shared_layout(program).size, local_memory.size, len(found), *offsets)

    def _translate(self, name: str) -> tuple[Program, Recipe | None]:
        """After a name and a space may come a recipe, or the offset of a parameter that has a snapshot."""
        kernel, _, variant = name.partition(" ")
        program = self._ptx.translate(kernel)
        recipe = Recipe.from_fields(json.loads(variant)) if variant.startswith("{") else None
        if recipe:
            recipe.apply(program)
        elif variant:
            snapshot_reads(program, int(variant))
        return program, recipe

    def _cpu_image(self, job: Job) -> bytes:
        # Loading LLVM is slow, and a program that only reads a module's variables can do without.
        from pobi.jit.hot_images import compile_hot_image
        from pobi.targets.cpu.compiler import compile_kernel

        options = CpuOptions(
            instruction_set=_setting("POBI_CPU", job.instruction_set, INSTRUCTION_SETS),
            block=job.block if any(job.block) else None,
            mode=Mode(_setting("POBI_CPU_MODE", job.mode, list(Mode))),
            sanitize=job.sanitize,
        )
        program, recipe = self._translate(job.kernel)
        if recipe:
            options = replace(options, width=recipe.width, prefetch=recipe.prefetch, unroll=recipe.unroll)
        if job.task is Task.HOT_IMAGE:
            return compile_hot_image(program, options, job)
        compiled = compile_kernel(program, options)
        if not job.sanitize:
            return compiled.image
        return compiled.image + encode_sites(compiled.sites, program.interface, self._ptx)

    def _gpu_image(self, job: Job) -> bytes:
        options = GpuOptions(
            block=job.block if any(job.block) else None,
            stack_size=job.stack_size,
            general=_setting("POBI_GPU_MODE", job.mode, ("auto", "general")) == "general",
        )
        return compile_for_gpu(self._translate(job.kernel)[0], job.instruction_set, options).image


def _setting(variable: str, value: str, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    if value and value not in choices:
        raise PobiError(f"{variable} is {value!r}. Unset it, or choose one of {', '.join(choices)}.")
    return value or choices[0]
