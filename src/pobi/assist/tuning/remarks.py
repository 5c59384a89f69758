"""What the compiler says about a version, by the lines of its source. It compiles in another process."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pobi.assist.candidates import FILE_NAME
from pobi.assist.tuning.versions import Version
from pobi.capture.elements import read_module
from pobi.capture.verify.confinement import limit_resources
from pobi.decompiler.usage import Usage
from pobi.devices.child import ChildError, answer, ask
from pobi.investigate.behaviour import describe_behaviour
from pobi.investigate.evidence import Answer
from pobi.jit.recipe import Recipe
from pobi.ptx import PtxModule
from pobi.targets.cpu.options import CpuOptions

_SECONDS = 300
_MEMORY = 8 << 30
_MOST_REMARKS = 12


def remarks_on(version: Version, capability: int, is_cpu: bool) -> list[str]:
    rewrite = version.rewrite
    assert rewrite is not None
    with tempfile.TemporaryDirectory(prefix="pobi-tune-") as folder:
        Path(folder, "code").write_bytes(rewrite.code)
        Path(folder, FILE_NAME).write_text(rewrite.source, encoding="utf-8")
        arguments = folder, rewrite.kernel, version.recipe.encode(), str(capability), "cpu" * is_cpu
        try:
            return list(json.loads(ask(__name__, *arguments, environment=os.environ, seconds=_SECONDS)))
        except ChildError:
            return []


def main(folder: str, kernel: str, recipe: str, capability: str, device: str) -> None:
    limit_resources(_SECONDS, _MEMORY)

    def work() -> bytes:
        module = read_module(Path(folder, "code").read_bytes(), int(capability))
        behaviour = Answer()
        describe_behaviour(Usage(module.translate(kernel)), kernel, behaviour)
        remarks = [finding.statement for finding in behaviour.findings][:_MOST_REMARKS]
        if device == "cpu":
            lines = Path(folder, FILE_NAME).read_text(encoding="utf-8").split("\n")
            remarks += _from_vectoriser(module, kernel, Recipe.from_fields(json.loads(recipe)), lines)
        return json.dumps(remarks).encode()

    answer(work)


def _from_vectoriser(module: PtxModule, kernel: str, recipe: Recipe, lines: list[str]) -> Iterator[str]:
    from pobi.targets.cpu.compiler import compile_kernel

    program = module.translate(kernel)
    recipe.apply(program)
    compiled = compile_kernel(program, CpuOptions(block=recipe.launched_block))
    mode = (
        "in lockstep" if compiled.mode == "fast" else "in a slow mode, since threads may wait for each other"
    )
    yield f"The vectoriser runs {compiled.width} thread(s) in one vector, {mode}."
    remarks = []
    for remark in compiled.remarks() if compiled.width > 1 else ():
        own = [each.line for each in module.locate(remark.line).positions if each.file.endswith(FILE_NAME)]
        if own and 0 < own[0] <= len(lines):
            depth = f", {remark.loop_depth} loop(s) deep," if remark.loop_depth else ""
            remarks.append(f"`{lines[own[0] - 1].strip()}`{depth} has {remark.cost.text}.")
    yield from list(dict.fromkeys(remarks))[:_MOST_REMARKS]
