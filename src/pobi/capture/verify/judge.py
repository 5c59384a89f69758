"""Runs a candidate and the original side by side, on recorded launches and on fresh cases."""

import itertools
import math
import secrets
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pobi.capture.compare import Comparison
from pobi.capture.memory import Bytes
from pobi.capture.reader import open_trace
from pobi.capture.verify.candidate import CandidateKernel, compile_candidate
from pobi.capture.verify.cases import Case
from pobi.capture.verify.pairing import pair_kernels
from pobi.capture.verify.reference import Recording, Reference, find_recordings
from pobi.capture.verify.runner import Outcome, Runner
from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError

VERSION = 1  # of a verdict, as JSON
ONLY_RECORDED = "Only the recorded data could be used: there was no other that the original runs clean on."

_LEAST_SECONDS = 10
_SLOWEST = 50  # times as slow as the original, before a candidate counts as never ending
_ORIGINAL_SECONDS = 60
_TIMING_ROUNDS = 3


@dataclass(frozen=True)
class Settings:
    tolerance: float | None = None
    seed: int | None = None
    timeout: float | None = None  # in seconds, for one run of the candidate
    memory: int = 4 << 30
    finite: bool = False  # no infinity or NaN among the fresh inputs
    same_scalars: bool = False  # fresh cases keep the recorded scalars and grid


@dataclass
class Verdict:
    kernel: str
    seed: int
    agrees: bool = True
    recorded_launches: int = 0  # that agreed
    fresh_cases: int = 0
    invalid_cases: int = 0  # on which the original itself did not run clean
    failed_case: str = ""
    difference: str = ""
    largest_error: float = 0.0
    speed_ratio: float | None = None  # the original's time over the candidate's, on the CPU device
    notes: list[str] = field(default_factory=list)


def verify(trace: Path, candidate_path: Path, kernel: str | None, settings: Settings) -> list[Verdict]:
    """One verdict for each kernel that the candidate replaces."""
    recordings = find_recordings(open_trace(trace))
    capability = next((each[0].launch.kernel.module.capability for each in recordings.values() if each), 80)
    candidate = compile_candidate(candidate_path, capability, hidden=trace)
    verdicts = []
    if not recordings:
        raise PobiError(f"{trace} holds no launch of a kernel.")
    pairs = pair_kernels(list(recordings), candidate.kernels, kernel)
    for name, replacement in pairs.items():
        if not recordings[name]:
            raise PobiError(
                f"the trace has no whole launch of {name} with its memory. Record it again with "
                "--trace-only and the kernel's name, or with a higher --trace-limit."
            )
        verdicts.append(judge(Reference(recordings[name]), candidate.code, replacement, settings))
    unused = [short_name(each.name) for each in candidate.kernels if each not in pairs.values()]
    if unused and kernel is None:
        verdicts[-1].notes.append(
            f"NOT verified, since no recorded kernel has the name: {', '.join(unused)}."
        )
    return verdicts


def judge(reference: Reference, code: bytes, replacement: CandidateKernel, settings: Settings) -> Verdict:
    def runners(is_checked: bool) -> list[Runner]:
        sides = (reference.code, reference.name), (code, replacement.name)
        return [Runner(*side, reference.capability, settings.memory, is_checked) for side in sides]

    trial = Trial(reference, settings)
    if refusal := reference.refusal(replacement):
        trial.fail("before any run", refusal)
        return trial.verdict
    original, candidate = runners(is_checked=True)
    with original, candidate:
        trial.run(original, [candidate])
    original, candidate = runners(is_checked=False)
    with original, candidate:
        if trial.verdict.agrees:
            trial.measure_speed(original, candidate)
    return trial.verdict


class Trial:
    def __init__(self, reference: Reference, settings: Settings) -> None:
        self._reference, self._settings = reference, settings
        self.verdict = Verdict(
            reference.name, secrets.randbits(32) if settings.seed is None else settings.seed
        )
        self._original_races = self._has_new_data = False
        self._slowest = 0.0

    def run(
        self, original: Runner, candidates: Sequence[Runner], admits: Callable[[Case], bool] = lambda _: True
    ) -> None:
        """Each of the `candidates` must agree. Only the fresh cases that it `admits` are tried."""
        reference, settings, verdict = self._reference, self._settings, self.verdict
        for recording in itertools.takewhile(lambda _: verdict.agrees, reference.recordings):
            self.try_recorded(recording, original, candidates)
        fresh = reference.fresh_cases(verdict.seed, settings.finite, settings.same_scalars)
        for case in filter(admits, fresh) if verdict.agrees else ():
            self._try_fresh(case, original, candidates)
            if not verdict.agrees:
                break
        self._note(*reference.notes)
        if verdict.agrees and not (self._has_new_data if reference.reads_memory else verdict.fresh_cases):
            self._note(ONLY_RECORDED)

    def _note(self, *notes: str) -> None:
        self.verdict.notes = list(dict.fromkeys([*self.verdict.notes, *notes]))

    def fail(self, title: str, difference: str) -> None:
        self.verdict.agrees, self.verdict.failed_case, self.verdict.difference = False, title, difference

    def _compare(self, case: Case, expected: list[Bytes], got: list[Bytes]) -> Comparison:
        return self._reference.compare(case, expected, got, self._settings.tolerance)

    def try_recorded(self, recording: Recording, runner: Runner, candidates: Sequence[Runner]) -> None:
        case = self._reference.case(recording)
        recorded = recording.results(case)
        original = runner.run(case, max(_ORIGINAL_SECONDS, self._settings.timeout or 0))
        if original.is_late:
            raise PobiError(
                f"the original cannot be run by itself: {original.fault}. If it does not wait for the host "
                "or for another kernel, raise --timeout, or record a smaller problem."
            )
        self._slowest = max(self._slowest, original.seconds)
        self._original_races |= bool(original.race)
        if original.fault or original.race:
            self._note(
                f"The original does not run clean on recorded data: {original.fault or original.race}."
            )
        references = [recorded]
        if not original.fault and self._compare(case, recorded, original.contents).difference:
            self._note(
                "The original does not repeat its recorded result, so either of its results was accepted."
            )
            references.append(original.contents)
        self.verdict.recorded_launches += all(
            self._judge(each, case, references, original) for each in candidates
        )

    def _try_fresh(self, case: Case, runner: Runner, candidates: Sequence[Runner]) -> None:
        original = runner.run(case, _LEAST_SECONDS / 5 + _SLOWEST / 5 * self._slowest)
        if original.fault or original.race:
            self.verdict.invalid_cases += 1
        else:
            self._has_new_data |= case.has_new_data
            self.verdict.fresh_cases += all(
                self._judge(each, case, [original.contents], original) for each in candidates
            )

    def _limit(self, original_seconds: float) -> float:
        return self._settings.timeout or _LEAST_SECONDS + _SLOWEST * original_seconds

    def _judge(self, candidate: Runner, case: Case, references: list[list[Bytes]], original: Outcome) -> bool:
        outcome = candidate.run(case, self._limit(original.seconds))
        result = Comparison(outcome.fault or ("" if self._original_races else outcome.race))
        if not result.difference:
            readings = (self._compare(case, reference, outcome.contents) for reference in references)
            result = min(readings, key=lambda reading: bool(reading.difference))
        if not result.difference and not original.fault and outcome.printed != original.printed:
            result.difference = "it prints something else"
        self.verdict.largest_error = min(max(self.verdict.largest_error, result.error), sys.float_info.max)
        if result.difference:
            self.fail(case.title, result.difference)
        return not result.difference

    def measure_speed(self, original: Runner, candidate: Runner) -> None:
        recordings = self._reference.recordings
        case = self._reference.case(
            max(recordings, key=lambda each: math.prod(each.launch.grid + each.launch.block))
        )
        best = {original: math.inf, candidate: math.inf}
        for _, runner in itertools.product(range(_TIMING_ROUNDS), best):
            outcome = runner.run(case, self._limit(self._slowest), is_timed=True)
            if outcome.fault:
                if runner is candidate:
                    self.fail(f"{case.title}, at full speed", outcome.fault)
                return
            best[runner] = min(best[runner], outcome.seconds)
        self.verdict.speed_ratio = (
            best[original] / best[candidate] if 0 < best[candidate] < math.inf else None
        )
