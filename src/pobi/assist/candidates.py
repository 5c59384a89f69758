"""Compiles and judges CUDA that a model wrote, and puts each failure in words for that model."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from pobi.assist.dialogue import RejectedError
from pobi.capture.compare import ROUNDING_HINT
from pobi.capture.verify import Settings, Verdict
from pobi.capture.verify.candidate import Candidate, CandidateKernel, compile_candidate
from pobi.capture.verify.judge import ONLY_RECORDED, judge
from pobi.capture.verify.reference import Recording, Reference, by_module
from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError

FILE_NAME = "kernel.cu"


def compile_text(text: str, capability: int) -> Candidate:
    """It is alone in its folder, so it can include nothing but system headers."""
    with tempfile.TemporaryDirectory(prefix="pobi-answer-") as folder:
        path = Path(folder, FILE_NAME)
        path.write_text(text, encoding="utf-8", errors="replace")
        try:
            return compile_candidate(path, capability, hidden=Path(folder, "nothing"))
        except PobiError as error:
            raise does_not_compile(error, Path(folder)) from None


def does_not_compile(error: PobiError, folder: Path) -> RejectedError:
    log = str(error).replace(f"{folder}/", "")
    heading, _, rest = log.partition("\n")
    return RejectedError(f"It does not compile:\n{rest if rest and heading.startswith('cannot') else log}")


def require_agreement(verdict: Verdict, on_new_data: bool = False) -> None:
    """A model's code must agree `on_new_data`, or it may hold nothing but the recorded results."""
    if not verdict.agrees:
        difference = verdict.difference.removesuffix(ROUNDING_HINT)
        raise RejectedError(
            f"It differs from the original. Case: {verdict.failed_case}. Difference: {difference}."
        )
    if on_new_data and ONLY_RECORDED in verdict.notes:
        raise RejectedError("It cannot be verified: the original runs clean on no data but the recorded.")


def kernel_named(candidate: Candidate, name: str) -> CandidateKernel:
    for kernel in candidate.kernels:
        if kernel.name == name:
            return kernel
    raise RejectedError(f"Kernel {short_name(name)} is gone.")


def matching_reference(
    recordings: Sequence[Recording], untouched: Candidate, name: str, settings: Settings
) -> Reference:
    """The launches of this very kernel. Another file may have one of its name, and a trace may be stale."""
    if not recordings:
        raise RejectedError(f"Kernel {short_name(name)} was never launched. --trace can give launches.")
    for reference in map(Reference, by_module(recordings)):
        if judge(reference, untouched.code, kernel_named(untouched, name), settings).agrees:
            return reference
    raise RejectedError(f"Even unchanged, {short_name(name)} differs from the recorded kernel of that name.")
