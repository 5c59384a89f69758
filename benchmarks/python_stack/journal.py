"""The outcomes of a long suite, written as they come, so that a run can go on after a crash."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

Outcome = Literal["waiting", "started", "passed", "failed", "skipped"]


@dataclass(frozen=True)
class Record:
    test: str
    outcome: Outcome
    cause: str = ""  # one line
    details: str = ""
    seconds: float = 0


class Journal:
    """A line of JSON for each record. A test's last record is its state."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, *records: Record) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps(asdict(record)) + "\n" for record in records))

    def read(self) -> dict[str, Record]:
        lines = self.path.read_text(encoding="utf-8").splitlines() if self.path.exists() else []
        records = (Record(**json.loads(line)) for line in lines)
        return {record.test: record for record in records}

    def having(self, outcome: Outcome) -> list[Record]:
        return [record for record in self.read().values() if record.outcome == outcome]
