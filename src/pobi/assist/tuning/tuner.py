"""Chooses the targets that are worth tuning, and takes each through the searches."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pobi.assist.dialogue import Dialogue
from pobi.assist.models.messages import ModelError
from pobi.assist.tuning.bench import Bench
from pobi.assist.tuning.contest import Contest, search_name
from pobi.assist.tuning.exploration import Exploration
from pobi.assist.tuning.options import OptionSearch
from pobi.assist.tuning.record import Record, Search
from pobi.assist.tuning.targets import Target, find_targets
from pobi.assist.tuning.versions import Version
from pobi.capture.reader import open_trace
from pobi.capture.verify import Settings
from pobi.capture.verify.pairing import named_kernel
from pobi.devices import listing
from pobi.errors import InvalidPtxError, PobiError, UnsupportedError

_TIMED_FOR_EACH_TUNED = 8  # targets, chosen by their threads, of which the slowest are tuned


@dataclass(frozen=True)
class Plan:
    most_targets: int = 3
    ideas: int = 8
    searches_options: bool = True
    settings: Settings = field(default_factory=Settings)


def choose_targets(trace: Path, kernels: Sequence[str]) -> list[Target]:
    targets = find_targets(open_trace(trace))
    if not targets:
        raise PobiError(
            f"{trace} has no whole launch of a kernel with its memory. Record it again with a higher "
            "--trace-limit, or with --trace-only and a kernel's name."
        )
    names = list(dict.fromkeys(target.kernel for target in targets))
    wanted = {named_kernel(names, name) for name in kernels} or set(names)
    return sorted((each for each in targets if each.kernel in wanted), key=lambda target: -target.threads)


def find_device(name: str) -> listing.Device:
    kind, _, number = name.partition(":")
    devices = listing.find(kind, os.environ).devices if kind in (listing.CPU, *listing.GPU_KINDS) else []
    device = next((each for each in devices if str(each.number) == (number or "0")), None)
    if device is None:
        raise PobiError(f"there is no device {name!r}. `pobi devices` lists them.")
    if device.problem:
        raise PobiError(f"{name} cannot be used: {device.problem}.")
    return device


class Tuner:
    def __init__(
        self,
        record: Record,
        device: listing.Device,
        plan: Plan,
        dialogue: Dialogue | None,
        tell: Callable[[str], None],
    ) -> None:
        self._record, self._plan, self._dialogue, self._tell = record, plan, dialogue, tell
        self._is_cpu = device.kind == listing.CPU
        self._device = listing.CPU if self._is_cpu else device.identifier
        self._device_name = f"{device.kind} {device.name}"
        self.problems: list[str] = []  # what kept a target from being tuned, or the model from being asked

    def run(self, targets: Sequence[Target]) -> Iterator[Search]:
        timed = list(self._timed(targets[: self._plan.most_targets * _TIMED_FOR_EACH_TUNED]))
        timed.sort(key=lambda pair: -pair[1].seconds * pair[1].launches)
        if len(targets) - len(self.problems) > self._plan.most_targets:
            self._tell("quicker kernels and other launch shapes are left out. --top takes more.")
        for target, search in timed[: self._plan.most_targets]:
            name = search_name(target, self._device_name)
            self._record.searches[name] = search
            with Bench(target, self._device, self._plan.settings) as bench:
                try:
                    self._tune(Contest(target, bench, self._record, name, self._tell))
                except PobiError as error:
                    self.problems.append(f"{target.title}: {str(error).rstrip('.')}.")
            yield search

    def _timed(self, targets: Sequence[Target]) -> Iterator[tuple[Target, Search]]:
        for target in targets:
            try:
                search = self._record.searches.get(search_name(target, self._device_name))
                if search is None:
                    with Bench(target, self._device, self._plan.settings) as bench:
                        search = Search(
                            target.title, self._device_name, len(target.launches), bench.original_seconds()
                        )
                yield target, search
            except PobiError as error:
                self.problems.append(f"{target.title}: {str(error).rstrip('.')}.")

    def _tune(self, contest: Contest) -> None:
        contest.review_winner()
        self._search_options(contest, Version.plain(contest.target))
        if self._dialogue is None or self._dialogue.error:
            return
        try:
            Exploration(contest, self._dialogue, self._is_cpu).run(self._plan.ideas)
        except ModelError:
            pass  # the dialogue keeps it, and what was found until then still counts
        except (InvalidPtxError, UnsupportedError) as error:
            raise PobiError(f"the model was not asked, since it cannot be decompiled: {error}") from None
        verified = [each for each in contest.search.measurements if each.source and each.evidence]
        if verified:
            source = max(verified, key=lambda each: each.confirmed or 0).source
            self._search_options(contest, contest.rewriter.version_of(source))

    def _search_options(self, contest: Contest, start: Version) -> None:
        if self._plan.searches_options:
            search = OptionSearch(contest.target, contest.rewriter.program_of(start), self._is_cpu)
            search.run(start, lambda version: contest.measure(version).estimate)
            contest.crown()
