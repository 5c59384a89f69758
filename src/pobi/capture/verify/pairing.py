"""Decides which of a trace's kernels each of a candidate's kernels is to replace."""

from collections.abc import Sequence

from pobi.capture.verify.candidate import CandidateKernel
from pobi.decompiler.demangling import demangle, short_name
from pobi.errors import PobiError

_MOST_NAMES_SHOWN = 10


def pair_kernels(
    recorded: Sequence[str], offered: Sequence[CandidateKernel], wanted: str | None
) -> dict[str, CandidateKernel]:
    """By the recorded kernel's symbol."""
    if not offered:
        raise PobiError("the candidate has no kernel. A template needs an explicit instantiation.")
    if wanted is not None:
        original = named_kernel(recorded, wanted)
        replacement = _replacement(original, offered, recorded) or (offered[0] if len(offered) == 1 else None)
        if replacement is None:
            raise PobiError(f"the candidate has several kernels, and none is named {short_name(original)}.")
        return {original: replacement}
    pairs = {name: found for name in recorded if (found := _replacement(name, offered, recorded))}
    if not pairs and len(recorded) == len(offered) == 1:
        return {recorded[0]: offered[0]}
    if not pairs:
        raise PobiError(
            f"say with --kernel which kernel the candidate replaces. The trace has {_list(recorded)}."
        )
    return pairs


def named_kernel(recorded: Sequence[str], wanted: str) -> str:
    matches = [name for name in recorded if wanted in (name, demangle(name))]
    matches = matches or [name for name in recorded if short_name(name) == wanted]
    if not matches:
        raise PobiError(f"the trace has no launch of {wanted!r}. It has {_list(recorded) or 'none'}.")
    if len(matches) > 1:
        raise PobiError(f"several kernels are named {wanted}. Choose one by its symbol: {_list(matches)}.")
    return matches[0]


def _replacement(
    name: str, offered: Sequence[CandidateKernel], recorded: Sequence[str]
) -> CandidateKernel | None:
    """The one with the same symbol, or else the only one with the same name that replaces no other."""
    if same := [kernel for kernel in offered if kernel.name == name]:
        return same[0]
    alike = [
        each for each in offered if short_name(each.name) == short_name(name) and each.name not in recorded
    ]
    return alike[0] if len(alike) == 1 else None


def _list(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES_SHOWN]) + (" and more" if len(names) > _MOST_NAMES_SHOWN else "")
