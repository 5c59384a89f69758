"""Builds the original with `pobi nvcc` and runs its programs, for ports to be compared with."""

import os
import posixpath
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pobi.capture.reader import open_trace
from pobi.containers import DEFAULT_CAPABILITY
from pobi.devices import listing
from pobi.errors import PobiError
from pobi.port.output import write_copy
from pobi.port.project import Project
from pobi.port.verify import outputs
from pobi.port.verify.compilers import BuildError, Compiler, original_compiler
from pobi.port.verify.linking import Symbols
from pobi.port.verify.running import Run, run_program
from pobi.toolkit.kernels import Kernel, find_kernels

_POBI_RUN = (sys.executable, "-P", "-m", "pobi", "run", "--device=cpu")


@dataclass(frozen=True)
class Trial:
    arguments: Sequence[str] = ()  # for each program
    trace: Path | None = None  # of the original, for kernels that no program here launches
    tolerance: float | None = None
    seconds: float = 600  # for one run
    progress: Callable[[str], None] = lambda _: None


class Side:
    """A copy of the project or of its port, and the objects made from it."""

    def __init__(self, project: Project, compiler: Compiler, folder: Path, files: dict[str, bytes]) -> None:
        self.project, self.compiler, self.folder, self.files = project, compiler, folder, files
        self.root = folder / "source"
        self.objects: dict[str, Path] = {}
        write_copy(project, files, self.root)

    def compile_all(self, paths: Sequence[str], like: Callable[[str], str] = str) -> dict[str, str]:
        """Returns the errors. `like` names the file whose flags each takes."""
        first = len(list(self.folder.glob("*.o")))

        def one(path: str, number: int) -> str:
            flags = [
                flag.replace(str(self.project.root), str(self.root))
                for flag in self.project.flags_of(like(path))
            ]
            flags += [f"-I{self.project.root}"] if self.project.is_single else []
            (output := self.folder / f"{number}.o").touch()
            try:
                self.objects[path] = self.compiler.compile(self.root / path, flags, output)
            except BuildError as error:
                return str(error).replace(f"{self.root}/", "")
            return ""

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            errors = pool.map(one, paths, range(first, first + len(paths)))
            return {path: error for path, error in zip(paths, errors, strict=True) if error}

    def link(self, paths: Sequence[str], *flags: str, output: Path | None = None) -> Path:
        if lacking := [path for path in paths if path not in self.objects]:
            raise BuildError(f"it needs {lacking[0]}")
        objects = [self.objects[path] for path in paths]
        return self.compiler.link(objects, output or objects[0].with_suffix(".exe"), *flags)


class Original:
    """Nothing is built or run until it is needed."""

    def __init__(self, project: Project, trial: Trial, folder: Path) -> None:
        self.project, self.trial, self.folder = project, trial, folder
        self.notes: dict[str, list[str]] = defaultdict(list)  # on why a file gets no further
        folder.mkdir(exist_ok=True)

    @cached_property
    def side(self) -> Side:
        self.trial.progress("building the original")
        side = Side(self.project, original_compiler(), self.folder / "original", {})
        for path, error in side.compile_all(self.project.compiled).items():
            self.notes[path].append(f"The original does not compile with pobi nvcc: {error}")
        return side

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.side.objects)

    @property
    def traces(self) -> list[Path]:
        """The user's, and those of the project's programs."""
        own = (each for each in map(self.trace_of, self.runs) if any(each.iterdir()))
        return [*filter(None, [self.trial.trace]), *own]

    def trace_for(self, path: str) -> Path | None:
        """The user's, or else that of a program which this file is part of."""
        if self.trial.trace:
            return self.trial.trace
        traces = (self.trace_of(main) for main in reversed(self.runs) if path in self.files_of(main))
        return next((each for each in traces if any(each.iterdir())), None)

    def files_of(self, main: str) -> list[str]:
        return [main, *self.symbols.companions(main)]

    def trace_of(self, main: str) -> Path:
        return self.side.objects[main].with_suffix(".trace")

    def has_launches(self, main: str) -> bool:
        trace = self.trace_of(main)
        return any(trace.iterdir()) and any(process.launches for process in open_trace(trace))

    @cached_property
    def runs(self) -> dict[str, tuple[Run, Run]]:
        """Each program runs twice, on devices that differ, to show what in its output is not a result."""
        runs = {}
        for main in self.symbols.mains:
            self.trial.progress(f"running the original {main}")
            try:
                program = self.side.link(self.files_of(main))
            except BuildError as error:
                self.notes[main].append(f"The original does not link: {error}")
                continue
            tracing = [*_POBI_RUN, f"--trace={self.trace_of(main)}", "--trace-each=2", "--"]
            first = self.run(tracing, program, main, {})
            if first.status == 0:
                runs[main] = first, self.run([*_POBI_RUN, "--capability=8.6", "--"], program, main, {})
            else:
                ending = (
                    "did not end in time" if first.status is None else f"ended with status {first.status}"
                )
                self.notes[main].append(f"The original {ending}. If it needs arguments, give --run.")
        return runs

    def run(self, prefix: Sequence[str], program: Path, main: str, environment: dict[str, str]) -> Run:
        """Always at one path and in a new copy of the project, since programs print their names and write."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            root, link = Path(scratch).rename(self.folder / "run"), self.folder / Path(main).stem
            try:
                write_copy(self.project, {}, root)
                link.symlink_to(program)
                command = [*prefix, str(link), *self.trial.arguments]
                return run_program(
                    command, root, root / posixpath.dirname(main), environment, self.trial.seconds
                )
            finally:
                link.unlink(missing_ok=True)
                root.rename(scratch)

    def difference(self, main: str, run: Run, device_name: str, notes: list[str]) -> str:
        """Between the program's own runs and another."""
        tolerance = outputs.TOLERANCE if self.trial.tolerance is None else self.trial.tolerance
        names = [device_name, *(each.name for each in listing.find(listing.CPU, os.environ).devices)]
        return outputs.Comparison(tolerance, names).difference(*self.runs[main], run, notes)

    def notices(self, main: str, files: dict[str, bytes]) -> bool:
        """Whether the program behaves in another way, or cannot be built, with these files changed."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            side = Side(self.project, original_compiler(), Path(folder), files)
            changed = [each for each in self.files_of(main) if self.project.reach(each) & files.keys()]
            side.objects = {path: each for path, each in self.side.objects.items() if path not in changed}
            side.compile_all(changed)
            try:
                program = side.link(self.files_of(main), output=Path(folder, "changed"))
            except BuildError:
                return True
            return bool(self.difference(main, self.run([*_POBI_RUN, "--"], program, main, {}), "", []))

    def kernels_of(self, path: str) -> list[Kernel]:
        try:
            return find_kernels(self.side.objects[path], DEFAULT_CAPABILITY)
        except PobiError:
            return []
