"""Compiles `.cu` files to objects, which are then checked in their place."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pobi.check.report import Kind, Problem, Report

_OPTIONS = ("-O2", "--extended-lambda", "--expt-relaxed-constexpr")  # as in `pobi run app.cu`
_REMEDY = "Give its options with --nvcc=OPTIONS. `pobi nvcc -c` shows every error."


class Sources:
    def __init__(self, folder: str, options: Sequence[str], capability: int) -> None:
        self._folder = folder
        self._options = options
        self._capability = capability
        self._sources: dict[str, str] = {}  # by their objects' paths

    def compile(self, paths: Sequence[str], report: Report) -> list[str]:
        """`paths`, with an object for each source that builds, and without those that do not."""
        results = [self._compile(path, report) if _is_source(path) else path for path in paths]
        return [path for path in results if path is not None]

    def restore_names(self, report: Report) -> None:
        for problem in report.problems:
            for built, source in self._sources.items():
                problem.subject = problem.subject.replace(built, source)
                problem.files = [source if file == built else file for file in problem.files]
                if problem.example and problem.example.file == built:
                    problem.example = replace(problem.example, file=source)

    def _compile(self, path: str, report: Report) -> str | None:
        # Imported on demand, since few checks need the toolkit.
        from pobi.toolkit.clang import file_argument
        from pobi.toolkit.nvcc.request import native_architecture

        built = os.path.join(self._folder, f"{len(self._sources)}.o")
        architecture = native_architecture(f"{self._capability / 10:.1f}")
        options = [*_OPTIONS, f"-arch={architecture}", *self._options]
        command = [
            sys.executable,
            "-m",
            "pobi",
            "nvcc",
            *options,
            "-c",
            file_argument(Path(path)),
            "-o",
            built,
        ]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == 0:
            self._sources[built] = path
            return built
        lines = result.stderr.splitlines() or ["the compiler failed"]
        reason = next((line for line in lines if "error" in line), lines[0])
        report.add(Problem(Kind.BUILD, path, reason, _REMEDY, [path]))
        return None


def _is_source(path: str) -> bool:
    return path.endswith(".cu") and os.path.isfile(path)
