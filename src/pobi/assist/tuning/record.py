"""What a search has found so far. It is saved after every step, as `search.json`; see docs/tuning.md."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from pobi.errors import PobiError
from pobi.files import replace_file
from pobi.jit.recipe import Recipe

FILE_NAME = "search.json"
VERSION = 1


@dataclass
class Measurement:
    """Of one version. Ratios are the original's time over its time."""

    description: str
    recipe: Recipe
    shared_size: int
    source: str = ""  # a model's; empty for the original's code
    estimate: float = 0.0
    failure: str = ""
    confirmed: float | None = None  # in new processes, for those that looked best
    evidence: str = ""  # only if it is verified, and surely faster than the original


class IdeaState(StrEnum):
    OPEN = "open"
    TRIED = "tried"
    DROPPED = "dropped"


@dataclass
class Idea:
    """Ideas are numbered from 1, by their place in the list. The parent 0 is the original."""

    parent: int
    text: str
    priority: float
    state: str = IdeaState.OPEN
    best: int | None = None  # the place of its fastest measurement
    outcome: str = ""


@dataclass
class Search:
    title: str
    device: str
    launches: int
    seconds: float  # of one launch of the original
    measurements: list[Measurement] = field(default_factory=list)
    ideas: list[Idea] = field(default_factory=list)
    plans: int = 0  # how often the model has revised its ideas
    winner: int | None = None  # the place of its measurement


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.searches: dict[str, Search] = {}  # by the name that the search's files have
        if os.path.lexists(folder / FILE_NAME):
            self._read(folder / FILE_NAME)

    def save(self) -> None:
        stored = {
            "version": VERSION,
            "searches": {name: asdict(each) for name, each in self.searches.items()},
        }
        replace_file(self.folder / FILE_NAME, json.dumps(stored, indent=1).encode())

    def _read(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] > VERSION:
                raise PobiError(f"{path} was written by a later pobi. Upgrade pobi, or name another folder.")
            self.searches = {name: _search(name, each) for name, each in stored["searches"].items()}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise PobiError(f"{path} is damaged, or not from `pobi tune`. Name another folder.") from None


def _search(name: str, stored: Any) -> Search:
    search = Search(**stored)
    search.measurements = [
        Measurement(**each | {"recipe": Recipe.from_fields(each["recipe"])})
        for each in stored["measurements"]
    ]
    search.ideas = [Idea(**each) for each in stored["ideas"]]
    for each in [search, *search.measurements, *search.ideas, *(each.recipe for each in search.measurements)]:
        _check_types(each)
    places = [search.winner, *(idea.best for idea in search.ideas)]
    has_places = all(place in (None, *range(len(search.measurements))) for place in places)
    if not has_places or any(
        idea.parent not in range(number + 1) for number, idea in enumerate(search.ideas)
    ):
        raise ValueError(name)
    if search.winner is not None and search.measurements[search.winner].confirmed is None:
        raise ValueError(name)
    return search


def _check_types(stored: Any) -> None:
    """As far as the outermost type of each field."""
    for name, hint in get_type_hints(type(stored)).items():
        choices = get_args(hint) if isinstance(hint, UnionType) else [hint]
        kinds = tuple(get_origin(each) or each for each in choices)
        if not isinstance(getattr(stored, name), (*kinds, int) if float in kinds else kinds):
            raise TypeError(name)


@contextlib.contextmanager
def open_record(folder: Path) -> Iterator[Record]:
    """Makes the folder, which only its user may read, since it will quote the program's code and data."""
    is_ours = os.path.isfile(folder / FILE_NAME)
    if os.path.lexists(folder) and not is_ours and (not os.path.isdir(folder) or any(folder.iterdir())):
        raise PobiError(f"{folder} exists, and is not from `pobi tune`. Name a new or empty folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        record = Record(folder)
        record.save()
        yield record
    except BlockingIOError:
        raise PobiError(f"another `pobi tune` is working in {folder}. Wait for it to end.") from None
    finally:
        os.close(descriptor)
