"""Checks and times versions of one target. Each runs as it would for a program, as a winner."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pobi.assist.candidates import require_agreement
from pobi.assist.dialogue import RejectedError
from pobi.assist.tuning import timing, winners
from pobi.assist.tuning.targets import Target
from pobi.assist.tuning.versions import Version
from pobi.capture.verify import Settings, Verdict
from pobi.capture.verify.judge import Trial
from pobi.capture.verify.runner import Runner, Setup
from pobi.errors import PobiError

_ORIGINAL_SECONDS = 600
_LEAST_SECONDS = 10
_SLOWEST = 100  # times as slow as the original, before a version counts as never ending


class Bench:
    """Its methods raise RejectedError for a version that is wrong."""

    def __init__(self, target: Target, device: str, settings: Settings) -> None:
        self._target, self._settings = target, settings
        self._seconds = 0.0  # the original's, when it last ran
        self._is_cpu = device == "cpu"
        self._timed = Setup(device, is_hot=True)
        self._repeatable = Setup(device, is_repeatable=True)
        self._original = self._runner(self._timed)
        self._repeatable_original = self._runner(self._repeatable)

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self._original.stop()
        self._repeatable_original.stop()

    def original_seconds(self, runner: Runner | None = None) -> float:
        outcome = (runner or self._original).run(self._target.sample, _ORIGINAL_SECONDS, is_timed=True)
        if outcome.fault:
            raise PobiError(f"the original cannot be run by itself: {outcome.fault}")
        self._seconds = outcome.seconds
        return outcome.seconds

    def estimate(self, version: Version, best: float) -> float:
        """Its speed against the original's. Only one launch is compared, so it is not yet verified."""
        with self._offered(version) as folder:
            # Only the CPU is confined, so nothing doubtful reaches another device before all the checks.
            if self._is_cpu or version.rewrite is None:
                self._screen(folder)
            else:
                self._prove(version, folder, is_checked=True)
            with self._runner(replace(self._timed, tuned=folder)) as runner:
                return timing.estimate(lambda: self._round(self._original, runner), best)

    def confirm(self, version: Version) -> tuple[float, bool]:
        with self._offered(version) as folder:

            def rounds(count: int) -> list[float]:
                with (
                    self._runner(self._timed) as original,
                    self._runner(replace(self._timed, tuned=folder)) as new,
                ):
                    return [self._round(original, new, original_first=each % 2 == 0) for each in range(count)]

            return timing.confirm(rounds)

    def prove(self, version: Version) -> Verdict:
        """The original's code needs the slow checks only to tell whether a case that it failed is valid."""
        with self._offered(version) as folder:
            if self._is_cpu and version.rewrite is None:
                with suppress(RejectedError):
                    return self._prove(version, folder, is_checked=False)
            return self._prove(version, folder, is_checked=True)

    def _screen(self, folder: Path) -> None:
        trial = Trial(self._target.reference, self._settings)
        with self._runner(replace(self._repeatable, tuned=folder)) as runner:
            trial.try_recorded(self._target.reference.recordings[0], self._repeatable_original, [runner])
        require_agreement(trial.verdict)

    def _prove(self, version: Version, folder: Path, is_checked: bool) -> Verdict:
        """The checks change how a kernel is compiled, so what will really run is always compared too."""
        trial = Trial(self._target.reference, self._settings)
        # With its arguments fixed, a kernel that reads no memory has no other case than the recorded.
        is_doubtful = version.rewrite is not None and self._target.reference.reads_memory
        runners = [self._runner(Setup(tuned=folder), is_checked)] if is_checked else []
        runners.append(self._runner(replace(self._repeatable, tuned=folder)))
        with ExitStack() as stack:
            original = stack.enter_context(self._runner(Setup(is_repeatable=True), is_checked))
            trial.run(
                original, list(map(stack.enter_context, runners)), version.conditions(self._target).admits
            )
        require_agreement(trial.verdict, on_new_data=is_doubtful)
        return trial.verdict

    def _round(self, original: Runner, runner: Runner, original_first: bool = True) -> float:
        before = self.original_seconds(original) if original_first else 0.0
        limit = self._settings.timeout or _LEAST_SECONDS + _SLOWEST * self._seconds
        outcome = runner.run(self._target.sample, limit, is_timed=True)
        if outcome.fault or not outcome.seconds > 0:
            raise RejectedError(f"It fails at full speed: {outcome.fault or 'it gave no time'}.")
        return (before or self.original_seconds(original)) / outcome.seconds

    def _runner(self, setup: Setup, is_checked: bool = False) -> Runner:
        reference = self._target.reference
        return Runner(
            reference.code, reference.name, reference.capability, self._settings.memory, is_checked, setup
        )

    @contextmanager
    def _offered(self, version: Version) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="pobi-tune-") as folder:
            encoded = winners.encode_winner(self._target, winners.ANY_DEVICE, version)
            Path(folder, f"version{winners.SUFFIX}").write_bytes(encoded)
            yield Path(folder)
