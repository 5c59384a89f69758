"""Measures one target's versions, remembers them, and installs the fastest that is verified."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pobi.assist.dialogue import RejectedError, brief
from pobi.assist.tuning import timing, winners
from pobi.assist.tuning.bench import Bench
from pobi.assist.tuning.plot import plot
from pobi.assist.tuning.record import Measurement, Record, Search
from pobi.assist.tuning.rewrites import Rewriter
from pobi.assist.tuning.targets import Target
from pobi.assist.tuning.versions import Version
from pobi.decompiler.demangling import short_name
from pobi.files import replace_file
from pobi.jit.cache import digest

_MOST_FINALISTS = 3
_LONGEST_NAME = 60


def search_name(target: Target, device: str) -> str:
    """Of its files. Two targets have the same only if a winner for one is a winner for the other."""
    readable = re.sub(r"[^A-Za-z0-9_]+", "_", short_name(target.kernel))[:_LONGEST_NAME]
    return f"{readable}-{digest(winners.encode_conditions(target, target.conditions, device)).hex()[:12]}"


class Contest:
    def __init__(
        self, target: Target, bench: Bench, record: Record, name: str, tell: Callable[[str], None]
    ) -> None:
        self.target, self.search = target, record.searches[name]
        self.rewriter = Rewriter(target)
        self._bench, self._record, self._name, self._tell = bench, record, name, tell

    def measure(self, version: Version) -> Measurement:
        source = version.rewrite.source if version.rewrite else ""
        for each in self.search.measurements:
            if (each.recipe, each.shared_size, each.source) == (version.recipe, version.shared_size, source):
                return each
        found = Measurement(version.describe(), version.recipe, version.shared_size, source)
        try:
            best = max([1.0, *(each.estimate for each in self.search.measurements)])
            found.estimate = self._bench.estimate(version, best)
        except RejectedError as error:
            found.failure = str(error)
        self.search.measurements.append(found)
        self.save()
        result = f"rejected. {brief(found.failure)}" if found.failure else f"{found.estimate:.2f}"
        self._tell(f"{self.search.title}: {found.description}: {result}")
        return found

    def crown(self) -> None:
        """Gives those that look faster than the winner their chance, in turn, until one takes its place."""
        ranked = sorted(self.search.measurements, key=lambda each: -each.estimate)
        for each in ranked[:_MOST_FINALISTS]:
            if each.estimate >= max(timing.LEAST_GAIN, self.winning_ratio):
                self.examine(each)
            if each.evidence:
                return

    @property
    def winning_ratio(self) -> float:
        place = self.search.winner
        return 1.0 if place is None else self.search.measurements[place].confirmed or 1.0

    def examine(self, measurement: Measurement) -> None:
        """Times it again and verifies it. If it passes both, and beats the winner, it is installed."""
        if measurement.confirmed is not None or measurement.failure:
            return
        self._tell(f"{self.search.title}: confirming and verifying {measurement.description}")
        ratio, evidence = 0.0, ""
        try:
            version = self.version_of(measurement)
            ratio, is_sure = self._bench.confirm(version)
            evidence = self._evidence_for(version) if is_sure else ""
        except RejectedError as error:
            measurement.failure, measurement.estimate = str(error), 0.0
        if evidence and ratio > self.winning_ratio:
            self._install(version)
            self.search.winner = place_of(measurement, self.search)
        measurement.confirmed, measurement.evidence = ratio, evidence
        self.save()

    def _evidence_for(self, version: Version) -> str:
        verdict = self._bench.prove(version)
        counts = f"{verdict.recorded_launches} recorded launch(es) and {verdict.fresh_cases} fresh case(s)"
        return " ".join([f"It agrees with the original on {counts}.", *verdict.notes])

    def version_of(self, measurement: Measurement) -> Version:
        start = (
            self.rewriter.version_of(measurement.source) if measurement.source else Version.plain(self.target)
        )
        return replace(start, recipe=measurement.recipe)

    def save(self) -> None:
        self._record.save()
        replace_file(self._record.folder / f"{self._name}.svg", plot(self.search))

    def review_winner(self) -> None:
        """That of an earlier run. The trace, the tolerance or the files may have changed since."""
        if self.search.winner is None:
            return
        measurement = self.search.measurements[self.search.winner]
        with suppress(RejectedError, OSError):
            version = self.version_of(measurement)
            if self._path.read_bytes() == winners.encode_winner(self.target, self.search.device, version):
                measurement.evidence = self._evidence_for(version)
                return self.save()
        for path in (self._path, self._path.with_suffix(".cu")):
            path.unlink(missing_ok=True)
        self.search.winner = None
        for each in self.search.measurements:
            each.confirmed, each.evidence = None, ""
        return self.examine(measurement)

    @property
    def _path(self) -> Path:
        return self._record.folder / f"{self._name}{winners.SUFFIX}"

    def _install(self, version: Version) -> None:
        path = self._path
        replace_file(path, winners.encode_winner(self.target, self.search.device, version))
        if version.rewrite:
            replace_file(path.with_suffix(".cu"), version.rewrite.source.encode())
        else:
            path.with_suffix(".cu").unlink(missing_ok=True)


def place_of(measurement: Measurement, search: Search) -> int:
    return next(place for place, each in enumerate(search.measurements) if each is measurement)
