"""A kernel with its launches, which come from its file's comments, from a trace, or from running `main`."""

import hashlib
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pobi.assist.dataset import extraction
from pobi.assist.dataset.calls import library_calls
from pobi.assist.dataset.launches import MOST_BYTES, Launch, from_recording
from pobi.assist.dataset.notation import Note
from pobi.assist.dataset.records import CallRecord, LeftOut
from pobi.assist.dataset.sources import Source
from pobi.capture.device import Geometry
from pobi.capture.listing import launch_shape
from pobi.capture.memory import load_regions
from pobi.capture.reader import open_trace
from pobi.capture.records import Process
from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError
from pobi.launcher.tracing import without_tracing
from pobi.port.findings import Level
from pobi.port.tokens import tokenize
from pobi.port.verify.compilers import original_compiler
from pobi.processes import run_limited

_MOST_RECORDED = 2  # launches of one kernel, each of another shape
_SECONDS = 600
_GENERIC_WORDS = "kernel cuda gpu device fused naive fast simple tiled batched forward backward fwd bwd grad"

Recorded = Mapping[str, Sequence[Launch]]  # by the kernel's symbol


@dataclass(frozen=True)
class Subject:
    origin: str
    licence: str
    family: str
    source: str
    kernel: str  # its name, or its symbol if the launches are recorded
    notes: tuple[Note, ...] = ()
    launches: tuple[Launch, ...] = ()

    @property
    def digest(self) -> str:
        """The same for copies that differ only in comments and layout."""
        words = [self.kernel, *(token.text for token in tokenize(self.source))]
        return hashlib.sha256(" ".join(words).encode()).hexdigest()


@dataclass
class Harvest:
    subjects: list[Subject] = field(default_factory=list)
    calls: list[CallRecord] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def needs_run(source: Source, recorded: Recorded) -> bool:
    if source.notes or not extraction.has_main(source.text):
        return False
    return set(extraction.kernel_names(source.text)).isdisjoint(map(short_name, recorded))


def subjects_of(source: Source, recorded: Recorded) -> Harvest:
    harvest, names = Harvest(), extraction.kernel_names(source.text)
    if not names:
        return Harvest(left_out=[LeftOut(source.origin, "", "", "no definition of a kernel was found in it")])
    notes = defaultdict(list)
    for note in source.notes:
        notes[note.kernel or (names[0] if len(names) == 1 else "")].append(note)
    for kernel, own in notes.items():
        if short_name(kernel) in names:
            harvest.subjects.append(_subject(source, kernel, notes=tuple(own)))
        else:
            reason = f"a launch must name one of the file's kernels: {', '.join(names)}"
            harvest.left_out.append(LeftOut(source.origin, kernel, "", reason))
    unnoted = set(names) - set(map(short_name, notes))
    for symbol in sorted(each for each in recorded if short_name(each) in unnoted):
        harvest.subjects.append(_subject(source, symbol, launches=tuple(recorded[symbol])))
    for name in sorted(unnoted - set(map(short_name, recorded))):
        reason = "it has no launch. Give it a pobi-launch comment, a `main`, or a trace"
        harvest.left_out.append(LeftOut(source.origin, name, "", reason))
    return harvest


def _subject(
    source: Source, kernel: str, notes: tuple[Note, ...] = (), launches: tuple[Launch, ...] = ()
) -> Subject:
    name = short_name(kernel)
    text = extraction.extract(source.text, name, kernel if launches else "")
    return Subject(
        source.origin, source.licence, source.family or _family(name), text, kernel, notes, launches
    )


def _family(name: str) -> str:
    """The first word that says what it computes, so that `softmax_v2` joins `fusedSoftmaxBackward`."""
    words = (word.lower() for word in re.findall("[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])", name))
    return next((word for word in words if word not in _GENERIC_WORDS.split()), name.lower())


def recorded_launches(processes: Iterable[Process]) -> Recorded:
    found: dict[str, dict[str, Launch]] = defaultdict(dict)
    for process in processes:
        for launch in (each for each in process.launches if not each.is_cooperative):
            shapes = found[launch.kernel.name]
            for run in process.runs.get(launch.number, []):
                is_new = launch_shape(launch) not in shapes and len(shapes) < _MOST_RECORDED
                if is_new and not run.flaw and sum(each.size for each in run.before) <= MOST_BYTES:
                    regions = load_regions(process, run.before, launch.kernel.module)
                    shapes[launch_shape(launch)] = from_recording(
                        Geometry.of(launch), launch.parameters, regions
                    )
    return {symbol: list(shapes.values()) for symbol, shapes in found.items() if shapes}


def run_main(source: Source) -> Harvest:
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        try:
            processes = _trace(source.text, Path(folder))
        except PobiError as error:
            reason = f"its `main` gave no launches: {error}".replace(f"{folder}/", "").replace(folder, ".")
            return Harvest(left_out=[LeftOut(source.origin, "", "", reason)])
        harvest = subjects_of(source, recorded_launches(processes))
        harvest.calls = library_calls(processes, source.origin, source.licence, Level.CPU_DEVICE)
    return harvest


def _trace(text: str, folder: Path) -> list[Process]:
    (folder / "main.cu").write_text(text, encoding="utf-8")
    compiler = original_compiler()
    # With -rdc, a static kernel's symbol would not be the one that it has by itself.
    program = compiler.link([folder / "main.cu"], folder / "main", "-rdc=false")
    command = [sys.executable, "-P", "-m", "pobi", "run", "--device=cpu", "--trace=trace", "--trace-each=4"]
    with open(os.devnull, "wb") as null:
        environment = without_tracing(os.environ)
        status = run_limited([*command, "--", str(program)], folder, (null, null), _SECONDS, environment)
    if status != 0:
        ending = f"did not end in {_SECONDS} seconds" if status is None else f"ended with status {status}"
        raise PobiError(f"it {ending}. If it needs arguments or files, record a trace of it")
    return open_trace(folder / "trace")
