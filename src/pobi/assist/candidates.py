"""Compiles and judges CUDA that a model wrote, and puts each failure in words for that model."""

import tempfile
from pathlib import Path

from pobi.assist.dialogue import RejectedError
from pobi.capture.verify import Verdict
from pobi.capture.verify.candidate import Candidate, compile_candidate
from pobi.capture.verify.judge import ONLY_RECORDED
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
        difference = verdict.difference.removesuffix("; if that is only rounding, raise --tolerance")
        raise RejectedError(
            f"It differs from the original. Case: {verdict.failed_case}. Difference: {difference}."
        )
    if on_new_data and ONLY_RECORDED in verdict.notes:
        raise RejectedError("It cannot be verified: the original runs clean on no data but the recorded.")
