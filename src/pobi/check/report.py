"""What a check finds, and its form in JSON."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

FORMAT_VERSION = 1

BLIND_SPOTS = (
    "libraries that are opened with dlopen, unless they are among the files checked",
    "calls that are looked up with dlsym or cuGetProcAddress",
    "kernels that are made at run time, as with NVRTC, or are kept anywhere but in a fatbin section",
    "arguments that an implemented call refuses",
)


class Kind(StrEnum):
    """In the order in which they are shown."""

    UNREADABLE = "unreadable"
    BUILD = "build"
    LIBRARY = "library"
    LINKAGE = "linkage"
    CALL = "call"
    NO_PTX = "no_ptx"
    BAD_PTX = "bad_ptx"
    MACHINE_CODE = "machine_code"
    KERNEL = "kernel"
    INSTRUCTION = "instruction"
    SPECIAL_REGISTER = "special_register"
    EXTERNAL_SYMBOL = "external_symbol"


@dataclass(frozen=True)
class Example:
    file: str
    module: int  # from 1, in the file's order
    kernel: str
    function: str  # the kernel, or a device function that it reaches
    line: int  # in the PTX, or the offset in machine code


@dataclass
class Problem:
    kind: Kind
    subject: str  # a library, call, opcode, register, symbol or file
    reason: str
    remedy: str
    files: list[str]
    count: int = 1  # uses in PTX, modules, or else files
    kernels: int = 0  # how many cannot run because of it
    example: Example | None = None


@dataclass
class Report:
    exhaustive: bool = False
    totals: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    sources_left_out: int = 0  # .cu files in folders
    _problems: dict[tuple[Kind, str, str], Problem] = field(default_factory=dict)

    @property
    def problems(self) -> list[Problem]:
        order = list(Kind)
        return sorted(self._problems.values(), key=lambda each: (order.index(each.kind), each.subject))

    def add(self, problem: Problem) -> None:
        known = self._problems.setdefault((problem.kind, problem.subject, problem.reason), problem)
        if known is not problem:
            known.count += problem.count
            known.kernels += problem.kernels
            known.files += [file for file in problem.files if file not in known.files]

    def to_json(self) -> dict[str, Any]:
        names = ("files", "files_using_cuda", "modules", "ptx_bytes", "kernels", "kernels_refused")
        return {
            "format_version": FORMAT_VERSION,
            "ok": not self._problems,
            "exhaustive": self.exhaustive,
            "totals": {name: self.totals[name] for name in names},
            "problems": [asdict(problem) for problem in self.problems],
            "notes": self.notes,
            "cannot_see": list(BLIND_SPOTS),
        }
