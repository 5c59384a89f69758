"""Checks pobi's own outputs, many at a time, and a model's answers, each by itself and confined."""

import itertools
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pobi.assist.dataset import launches
from pobi.assist.dataset.checking import sandbox
from pobi.assist.dataset.checking.execution import Attempt, Setting, execute
from pobi.assist.dataset.checking.reference import MEMORY, Reference
from pobi.assist.dataset.checking.vendors import check_ports, missing_compiler
from pobi.assist.dataset.compiling import CAPABILITY
from pobi.assist.dataset.records import Pair, Task
from pobi.capture.verify.candidate import CandidateKernel, compile_candidate
from pobi.capture.verify.runner import Runner
from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError
from pobi.ir.types import Service
from pobi.port.findings import Check, Level
from pobi.port.mlx.compiling import Compiled
from pobi.port.mlx.kernels import MetalKernel, translate_kernel
from pobi.port.tokens import COMMENT
from pobi.ptx import PtxModule
from pobi.toolkit import clang

_CPU = {"POBI_DEVICE": "cpu", "POBI_CAPABILITY": "8.0", "POBI_THREADS": "1", "POBI_SANITIZE": "0"}
_CPU |= {"POBI_TUNED": ""}  # a winner would run in the place of what is checked
_ANSWER_SECONDS, _SLOWEST = 30, 50
_ASSEMBLY = re.compile(r"\b_*asm_*\b")
_NO_LANDLOCK = "this system cannot restrict files (Landlock), so pobi will not compile or run the answer"

_working: set[str] = set()  # tasks whose tools have been seen to work in this process


def missing_tool(task: Task) -> str:
    """Why the task cannot be done on this machine, if it cannot."""
    return missing_compiler(task.name.lower()) if task in (Task.HIP, Task.SYCL) else ""


def metal_kernel(compiled: Compiled, symbol: str) -> MetalKernel:
    translation = translate_kernel(compiled, symbol)
    if translation.kernel is None:
        raise PobiError(translation.remarks[0].reason)
    return translation.kernel


def check_own(task: Task, attempts: Sequence[Attempt]) -> list[Check]:
    return _check(task, attempts, is_trusted=True)


def _check(task: Task, attempts: Sequence[Attempt], is_trusted: bool) -> list[Check]:
    if task in (Task.HIP, Task.SYCL):
        return check_ports(task.name.lower(), attempts, is_trusted)
    programs = [
        (
            replace(each.metal, source=each.code) if each.metal else (each.code, each.reference.symbol),
            each.reference,
        )
        for each in attempts
    ]
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        return execute(
            Setting("metal" if task is Task.MLX else "ptx", Path(folder), is_trusted, _CPU), programs
        )


def check_answers(pair: Pair, answers: Sequence[str], seed: int) -> list[Check]:
    """On data that the seed decides, and so that no model has seen."""
    task = Task(pair.task)
    if lack := missing_tool(task) or ("" if task is Task.CUDA or sandbox.has_landlock() else _NO_LANDLOCK):
        return [Check(notes=[lack]) for _ in answers]
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        path = Path(folder, "kernel.cu")
        path.write_text(pair.source, encoding="utf-8")
        try:
            ptx = clang.compile_to_ptx(path, clang.Options(f"sm_{CAPABILITY}")).text
            module = PtxModule([ptx.encode()])
            if pair.kernel not in module.interfaces:
                raise PobiError("its source lacks the kernel")
            reference = Reference(ptx, module, pair.kernel, launches.from_json(pair.launches), seed)
            metal = metal_kernel(Compiled(path, ()), pair.kernel) if task is Task.MLX else None
        except PobiError as error:
            return [Check(notes=[f"the record cannot be used: {error}"[:300]]) for _ in answers]
    checks = {code: _check_answer(pair, Attempt(reference, code, metal)) for code in set(answers)}
    if doubt := _doubt(pair, Attempt(reference, pair.output, metal), checks.values()):
        return [Check(notes=[doubt]) for _ in answers]
    return [checks[code] for code in answers]


def _doubt(pair: Pair, own: Attempt, checks: Iterable[Check]) -> str:
    """A compiler that is broken, or cannot work confined, must not be taken for wrong answers."""
    is_unproven = pair.task not in _working and all(check.failure for check in checks)
    if is_unproven and (failure := _check_answer(pair, own).failure):
        return f"the dataset's own answer fails here: {failure}"
    _working.add(pair.task)
    return ""


def _check_answer(pair: Pair, attempt: Attempt) -> Check:
    if not COMMENT.sub("", attempt.code).strip():
        return Check(failure="it has no code")
    if pair.task != Task.CUDA:
        return _check_port(pair, attempt)
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        path = Path(folder, "answer.cu")
        path.write_text(attempt.code, encoding="utf-8")
        try:
            candidate = compile_candidate(path, CAPABILITY, hidden=Path(folder, "nothing"))
        except PobiError as error:
            lines = str(error).replace(f"{folder}/", "").splitlines()
            first = next((line for line in lines if "error" in line), lines[-1])
            return Check(failure=f"it does not compile: {first[:300]}")
    name = short_name(pair.kernel)
    named = [each for each in candidate.kernels if short_name(each.name) == name or not candidate.kernels[1:]]
    if not named:
        return Check(failure=f"it has no kernel {name}")
    failure = _refusal(pair, attempt, named[0]) or _difference(
        attempt.reference, candidate.code, named[0].name
    )
    return Check(Level.COMPILED if failure else Level.CPU_DEVICE, failure)


def _check_port(pair: Pair, attempt: Attempt) -> Check:
    """Other arguments count unless the dataset's own port fails on them, as it may where C++ is unclear."""
    task = Task(pair.task)
    [check] = _check(task, [attempt], is_trusted=False)
    if check.failure or check.notes:
        return check
    wider = replace(attempt, reference=attempt.reference.with_other_scalars())
    if len(wider.reference.cases) == len(attempt.reference.cases):
        return check
    [second] = _check(task, [wider], is_trusted=False)
    if second.failure and _check(task, [replace(wider, code=pair.output)], is_trusted=False)[0].failure:
        return check
    return second


def _refusal(pair: Pair, attempt: Attempt, kernel: CandidateKernel) -> str:
    reference = attempt.reference
    if kernel.parameters != [(each.offset, each.size) for each in reference.interface.parameters]:
        return "its parameters are not laid out as the original's"
    if extra := set(kernel.services) - {*reference.services, Service.ASSERT}:
        return f"it calls {' and '.join(sorted(extra))}, which the original does not"
    if _ASSEMBLY.search(COMMENT.sub("", attempt.code)) and not _ASSEMBLY.search(pair.source):
        return "it has inline PTX, which could simply repeat the question"
    return kernel.refusal


def _difference(reference: Reference, code: bytes, symbol: str) -> str:
    usual = zip(reference.cases, reference.outcomes, strict=True)
    with Runner(code, symbol, CAPABILITY, MEMORY, True) as runner:
        for case, expected in itertools.chain(usual, reference.harder_cases()):
            outcome = runner.run(case, _ANSWER_SECONDS + _SLOWEST * expected.seconds)
            if (
                found := outcome.fault
                or outcome.race
                or reference.difference_in(case, expected, outcome.contents)
            ):
                return found
            if outcome.printed != expected.printed:
                return "it prints something else"
    return ""
