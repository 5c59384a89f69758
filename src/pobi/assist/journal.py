"""Keeps a model's replies as they come, so that a command that was killed need not ask again."""

import contextlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pobi.jit import cache

VERSION = 1


@dataclass
class Attempt:
    reply: str
    is_cut_off: bool
    objection: str = ""  # empty until it has been rejected. An accepted reply is checked anew on each run


class Journal:
    """A file for each question. It is only a saving, so one that cannot be read or written is no error."""

    def __init__(self, folder: Path | None = None) -> None:
        """What is in a `folder` of the user's stays there, to be read."""
        self._is_lasting = folder is not None
        self._folder = folder or cache.location() / "conversations"
        self._used: set[Path] = set()

    def read(self, model: str, question: str) -> list[Attempt]:
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads(self._path(model, question).read_bytes())
            attempts = (
                [Attempt(**each) for each in stored["attempts"]] if stored["version"] == VERSION else []
            )
            if all(isinstance(each.reply, str) and isinstance(each.objection, str) for each in attempts):
                return attempts
        return []

    def write(self, model: str, question: str, attempts: list[Attempt]) -> None:
        stored = {
            "version": VERSION,
            "model": model,
            "question": question,
            "attempts": list(map(asdict, attempts)),
        }
        with contextlib.suppress(OSError):
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            cache.write_atomically(self._path(model, question), json.dumps(stored, indent=1).encode())

    def close(self) -> None:
        """Once the work is done, so that running it again gives the model a new chance."""
        for path in () if self._is_lasting else self._used:
            with contextlib.suppress(OSError):
                path.unlink()

    def _path(self, model: str, question: str) -> Path:
        path = self._folder / f"{cache.digest(json.dumps([model, question]).encode()).hex()[:32]}.json"
        self._used.add(path)
        return path
