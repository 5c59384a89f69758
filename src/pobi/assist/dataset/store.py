"""A dataset's folder, while it is built and afterwards. docs/datasets.md describes the format."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from pobi.assist.dataset.pairs import Result
from pobi.assist.dataset.records import LeftOut, Pair, Task
from pobi.errors import PobiError
from pobi.files import replace_file

VERSION = 1
MANIFEST = "pobi-dataset.json"

_UNFINISHED = ".pobi-unfinished"


def json_lines(records: Iterable[Any]) -> bytes:
    return "".join(json.dumps(dataclasses.asdict(each)) + "\n" for each in records).encode()


class Output:
    """Each kernel's results are kept as they come, so that a build that was stopped can go on."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._work = folder, folder / _UNFINISHED
        if folder.exists() and not self._work.is_dir() and (not folder.is_dir() or any(folder.iterdir())):
            kind = "holds a finished dataset" if (folder / MANIFEST).exists() else "is in use"
            raise PobiError(f"{folder} {kind}. Name a new or empty folder.")

    def begin(self) -> None:
        self._work.mkdir(parents=True, exist_ok=True)

    def keep(self, key: str, result: Result) -> None:
        replace_file(self._path(key), json_lines([result]))

    def kept(self, key: str) -> Result | None:
        try:
            fields = json.loads(self._path(key).read_bytes())
            pairs, left_out = fields["pairs"], fields["left_out"]
            return Result(
                [Pair(**each) for each in pairs], [LeftOut(**each) for each in left_out], fields["duplicates"]
            )
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def finish(self, files: Mapping[str, bytes], summary: Mapping[str, object]) -> None:
        manifest = json.dumps({"format": "pobi dataset", "version": VERSION, **summary}, indent=2) + "\n"
        for name, contents in {**files, MANIFEST: manifest.encode()}.items():
            path = self._folder / name
            if path.exists() and path.read_bytes() != contents:
                raise PobiError(f"{path} is in the way. Move it, and run this again.")
            replace_file(path, contents)
        self.forget()

    def forget(self) -> None:
        shutil.rmtree(self._work)

    def _path(self, key: str) -> Path:
        return self._work / hashlib.sha256(f"{VERSION} {key}".encode()).hexdigest()


def read_pairs(folder: Path, side: str, tasks: Collection[Task] = tuple(Task)) -> list[Pair]:
    _check_manifest(folder)
    path = folder / f"{side}.jsonl"
    lines = path.read_bytes().splitlines() if path.exists() else []
    pairs = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            pairs.append(_pair(json.loads(line)))
        except (ValueError, TypeError, KeyError, RecursionError):
            raise PobiError(f"{path}:{number}: this is not a pair. Build the dataset again.") from None
    return [pair for pair in pairs if pair.task in tasks]


def _pair(fields: dict[str, Any]) -> Pair:
    values = {each.name: fields[each.name] for each in dataclasses.fields(Pair)}
    if not all(isinstance(value, int if name == "cases" else str) for name, value in values.items()):
        raise TypeError
    Task(values["task"])
    json.dumps(values, ensure_ascii=False).encode()  # JSON can hold halves of characters
    return Pair(**values)


def _check_manifest(folder: Path) -> None:
    try:
        version = json.loads((folder / MANIFEST).read_bytes())["version"]
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        state = "is not finished" if (folder / _UNFINISHED).is_dir() else "holds no dataset"
        raise PobiError(f"{folder} {state}. Run `pobi dataset build`.") from None
    if version != VERSION:
        raise PobiError(f"{folder} has format {version}, and this pobi reads format {VERSION}. Upgrade pobi.")
