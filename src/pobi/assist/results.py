"""An evaluation's file, to which lines are only added, and the scores that follow from it."""

import dataclasses
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pobi.errors import PobiError
from pobi.port.findings import Level

VERSION = 1
ALL = "all"  # in the place of a task

_FORMAT = "pobi evaluation"


@dataclass(frozen=True)
class Sample:
    """One reply to one pair's question. A later line about it replaces the earlier."""

    id: str
    task: str
    number: int
    reply: str
    is_cut_off: bool
    level: str = Level.NEVER_COMPILED.value
    failure: str = ""
    unchecked: str = "it is still to be checked"  # why, unless it was
    seed: int = 0  # of the data

    @property
    def has_passed(self) -> bool:
        return not self.failure and not self.unchecked


@dataclass(frozen=True)
class Score:
    """A rate is None where nothing was checked."""

    task: str
    questions: int
    answers: int
    cut_off: int
    not_checked: int
    compile_rate: float | None
    pass_at: dict[int, float | None]


class Results:
    def __init__(self, path: Path) -> None:
        """Reads the file, if there is one."""
        self._path = path
        self.settings: dict[str, Any] | None = None
        self._wanted: dict[str, Any] = {}
        self.samples: dict[tuple[str, int], Sample] = {}
        data = path.read_bytes() if path.exists() else b""
        self._whole = data.rfind(b"\n") + 1  # a kill may have left part of a line
        if data:
            self._read(data[: self._whole].splitlines())

    def _read(self, lines: Sequence[bytes]) -> None:
        try:
            head = json.loads(lines[0])
            if head["format"] != _FORMAT:
                raise ValueError
            if head["version"] != VERSION:
                raise PobiError(
                    f"{self._path} has format {head['version']}, and this pobi reads format {VERSION}. "
                    "Upgrade pobi."
                )
            self.settings = head["settings"]
            samples = [Sample(**json.loads(line)) for line in lines[1:]]
            self.samples = {(each.id, each.number): each for each in samples}
        except (ValueError, TypeError, LookupError, RecursionError):
            raise PobiError(f"{self._path} exists, and is not an evaluation. Choose another name.") from None

    def begin(self, settings: dict[str, Any]) -> None:
        if self.settings is not None and self.settings != settings:
            changed = next((key for key in settings if settings[key] != self.settings.get(key)), "settings")
            raise PobiError(f"{self._path} has an evaluation with other {changed}. Choose another name.")
        with open(self._path, "ab") as file:
            file.truncate(self._whole)
        self._wanted = settings

    def add(self, sample: Sample) -> None:
        """The first line waits for this, so that a mistaken model's name leaves nothing to clash with."""
        head = {"format": _FORMAT, "version": VERSION, "settings": self._wanted}
        lines = [*([head] if self.settings is None else []), dataclasses.asdict(sample)]
        with open(self._path, "a", encoding="ascii") as file:
            file.write("".join(json.dumps(line) + "\n" for line in lines))
        self.settings = self._wanted
        self.samples[sample.id, sample.number] = sample

    def scores(self, ks: Sequence[int]) -> list[Score]:
        by_task: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
        for sample in self.samples.values():
            by_task[sample.task][sample.id].append(sample)
        # With a compiler and no device, only the answers that do not compile could be judged.
        deviceless = {each.task for each in self.samples.values() if each.unchecked and _compiles(each)}
        everything = {id: own for questions in by_task.values() for id, own in questions.items()}
        groups = [*sorted(by_task.items()), (ALL, everything)]
        return [_score(task, questions, deviceless, ks) for task, questions in groups]


def pass_at(k: int, samples: int, passed: int) -> float:
    """The chance that k of the samples include one that passed, which estimates pass@k without bias."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def _compiles(sample: Sample) -> bool:
    return sample.level != Level.NEVER_COMPILED


def _mean(numbers: Sequence[float]) -> float | None:
    return sum(numbers) / len(numbers) if numbers else None


def _score(
    task: str, questions: Mapping[str, list[Sample]], deviceless: set[str], ks: Sequence[int]
) -> Score:
    samples = [sample for own in questions.values() for sample in own]
    judged = [
        own
        for own in questions.values()
        if not any(each.unchecked or each.task in deviceless for each in own)
    ]
    counts = [(len(own), sum(each.has_passed for each in own)) for own in judged]
    return Score(
        task=task,
        questions=len(questions),
        answers=len(samples),
        cut_off=sum(each.is_cut_off for each in samples),
        not_checked=len(samples) - sum(map(len, judged)),
        compile_rate=_mean([_compiles(each) for each in samples if _compiles(each) or not each.unchecked]),
        pass_at={k: _mean([pass_at(k, *count) for count in counts if count[0] >= k]) for k in ks},
    )
