"""What a port has to say about a file."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum


class Level(StrEnum):
    """The evidence that a port is right, from the least to the most."""

    NEVER_COMPILED = "never compiled"
    COMPILED = "compiled"
    STAND_IN = "ran in a C++ stand-in"
    EMULATED = "emulated"
    CPU_DEVICE = "ran on a CPU device"
    HARDWARE = "ran on hardware"


@dataclass(frozen=True, order=True)
class Remark:
    """A place that needs a person."""

    line: int  # in the original file, from 1; 0 for the file as a whole
    reason: str
    suggestion: str
    is_idle: bool = False  # in a branch for a library that the project does not include


@dataclass
class Check:
    """What `--verify` saw. The level is the highest at which nothing went wrong."""

    level: Level = Level.NEVER_COMPILED
    failure: str = ""  # it did not compile, or its results differ
    notes: list[str] = field(default_factory=list)  # what was compared, or why it got no further
    program_agrees: bool = False  # it has a `main`, which ran and gave the original's output


@dataclass
class FileReport:
    path: str  # from the project's root
    changes: Counter[str] = field(default_factory=Counter)  # such as "cudaMalloc -> hipMalloc"
    remarks: list[Remark] = field(default_factory=list)
    check: Check = field(default_factory=Check)

    def count_lines(self, *, idle: bool = False) -> int:
        return len({remark.line for remark in self.remarks if remark.is_idle == idle})
