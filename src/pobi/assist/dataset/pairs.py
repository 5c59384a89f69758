"""Makes the pairs of a batch of kernels, and keeps those whose outputs do what the originals do."""

import hashlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pobi.assist.dataset import launches
from pobi.assist.dataset.checking.execution import Attempt
from pobi.assist.dataset.checking.reference import Reference
from pobi.assist.dataset.checking.targets import check_own, metal_kernel
from pobi.assist.dataset.compiling import OPTIONS, Compiler
from pobi.assist.dataset.extraction import spelled
from pobi.assist.dataset.notation import bind
from pobi.assist.dataset.records import LeftOut, Pair, Task
from pobi.assist.dataset.subjects import Subject
from pobi.errors import PobiError
from pobi.port.findings import Check
from pobi.port.mlx.arguments import Use
from pobi.port.mlx.compiling import Compiled
from pobi.port.mlx.kernels import MetalKernel
from pobi.port.porting import port_project
from pobi.port.project import Project
from pobi.port.rules import load_rules
from pobi.ptx import PtxModule

_LONGEST_REASON = 300
_FOLDER, _ADDRESS = re.compile(r"(?<![\w.])/\S*/"), re.compile(r"0x[0-9a-f]{9,}")
_INSTRUCTIONS = {
    Task.HIP: "Port this CUDA kernel to HIP. pobi_hip.h has functions for warps of 32.",
    Task.SYCL: "Port this CUDA kernel to SYCL, as a function that each work-item calls. Use pobi_sycl.hpp.",
    Task.CUDA: "Write this PTX kernel as CUDA C++, with the same name and parameters.",
}


@dataclass(frozen=True)
class Batch:
    subjects: Sequence[Subject]
    tasks: Sequence[Task]


@dataclass
class Result:
    """Of one kernel."""

    pairs: list[Pair] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    duplicates: int = 0


@dataclass(frozen=True)
class _Draft:
    kernel: "_Kernel"
    task: Task
    attempt: Attempt
    instruction: str
    options: str = ""


def make_pairs(batch: Batch) -> list[tuple[Subject, Result]]:
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        compiler = Compiler(Path(folder))
        kernels = [_Kernel(subject, compiler) for subject in batch.subjects]
        drafts = defaultdict(list)
        for kernel in kernels:
            for draft in kernel.drafts(batch.tasks):
                drafts[draft.task].append(draft)
    for task, own in drafts.items():
        for draft, check in zip(own, check_own(task, [each.attempt for each in own]), strict=True):
            draft.kernel.conclude(draft, check)
    return [(kernel.subject, kernel.result) for kernel in kernels]


class _Kernel:
    def __init__(self, subject: Subject, compiler: Compiler) -> None:
        self.subject, self._compiler = subject, compiler
        self.result = Result()

    def drafts(self, tasks: Sequence[Task]) -> list[_Draft]:
        try:
            self._run_original()
        except PobiError as error:
            self._leave_out("", str(error))
            return []
        drafts = []
        for task in tasks:
            try:
                drafts += self._compilations() if task is Task.CUDA else [self._port(task)]
            except PobiError as error:
                self._leave_out(task, str(error))
        return drafts

    def conclude(self, draft: _Draft, check: Check) -> None:
        if check.failure or check.notes:
            reason = check.failure or f"not checked: {check.notes[0]}"
            return self._leave_out(draft.task, f"{draft.options}: {reason}".removeprefix(": "))
        subject, reference, code = self.subject, draft.attempt.reference, draft.attempt.code
        input, output = (code, subject.source) if draft.task is Task.CUDA else (subject.source, code)
        pair = Pair(
            id=hashlib.sha256(f"{draft.task} {reference.symbol} {input}".encode()).hexdigest()[:16],
            task=draft.task.value,
            instruction=draft.instruction,
            input=input,
            output=output,
            options=draft.options,
            family=subject.family,
            origin=subject.origin,
            licence=subject.licence,
            evidence=check.level.value,
            cases=len(reference.cases),
            kernel=reference.symbol,
            source=subject.source,
            launches=launches.to_json(reference.launches),
        )
        return self.result.pairs.append(pair)

    def _leave_out(self, task: str, reason: str) -> None:
        lines = reason.splitlines() or [""]
        gist = next((line for line in lines if "error" in line), lines[0]).rstrip(".")
        # Folders and addresses differ from run to run.
        gist = _ADDRESS.sub("an address", _FOLDER.sub("", gist))[:_LONGEST_REASON]
        self.result.left_out.append(
            LeftOut(self.subject.origin, spelled(self.subject.kernel), str(task), gist)
        )

    def _run_original(self) -> None:
        subject = self.subject
        self._ptx = self._compiler.to_ptx(subject.source)
        self._compiled = self._compiler.analysed(subject.source)
        symbol = _symbol(self._compiled, subject.kernel)
        declaration, interface = self._compiled.declarations[symbol], self._compiled.module.interfaces[symbol]
        noted = [bind(note, declaration, interface) for note in subject.notes]
        module = PtxModule([self._ptx.encode()])
        seed = int(subject.digest[:8], 16)
        self._reference = Reference(self._ptx, module, symbol, [*noted, *subject.launches], seed)

    def _compilations(self) -> list[_Draft]:
        """The output is the original itself, so what must be shown is that each PTX does the same."""
        texts: dict[str, str] = {}
        for place, (name, options) in enumerate(OPTIONS.items()):
            texts.setdefault(
                self._compiler.to_ptx(self.subject.source, options) if place else self._ptx, name
            )
        self.result.duplicates += len(OPTIONS) - len(texts)
        instruction = _INSTRUCTIONS[Task.CUDA]
        return [
            _Draft(self, Task.CUDA, Attempt(self._reference, text), instruction, name)
            for text, name in texts.items()
        ]

    def _port(self, task: Task) -> _Draft:
        if self._reference.has_variables:
            raise PobiError("it needs the values of __device__ or __constant__ variables")
        if task is Task.MLX:
            kernel = metal_kernel(self._compiled, self._reference.symbol)
            attempt = Attempt(self._reference, f"{kernel.source}\n", kernel)
            return _Draft(self, task, attempt, _metal_instruction(kernel))
        path = self._compiler.file_with(self.subject.source)
        rules = load_rules(task.name.lower())
        files = {name: data.decode() for name, data in port_project(Project(path), rules).files.items()}
        text = files.pop(path.name, self.subject.source)
        for name in files.keys() - {rules.support_name}:  # what stands for inline PTX
            text = text.replace(f'#include "{name}"\n', files[name])
        return _Draft(self, task, Attempt(self._reference, text), _INSTRUCTIONS[task])


def _symbol(compiled: Compiled, kernel: str) -> str:
    for symbol, declaration in compiled.declarations.items():
        names = (symbol, spelled(symbol), declaration.name)
        if kernel.replace(" ", "") in (name.replace(" ", "") for name in names):
            return symbol
    raise PobiError(
        "the file has no such kernel. A template needs its arguments and an explicit instantiation"
    )


def _metal_instruction(kernel: MetalKernel) -> str:
    inputs = ", ".join(["arguments (CUDA's parameters)", *kernel.inputs.values()])
    outputs = ", ".join(
        f"{name} ({'what is added' if buffer.use is Use.COUNTED else 'old bits xor new, by pobi::Updated'})"
        for buffer, name in kernel.outputs.items()
    )
    return (
        "Port this CUDA kernel to the Metal body of an mx.fast.metal_kernel. "
        f"Its inputs, as bytes: {inputs}. Its outputs, which start as zeros: {outputs}."
    )
