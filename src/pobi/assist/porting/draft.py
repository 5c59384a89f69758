"""A copy of the project in which functions are rewritten, with the port that the rules make of it."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pobi.assist.porting.places import LineMap, Text, compile_errors
from pobi.files import replace_file
from pobi.port.findings import Check, Remark
from pobi.port.output import write_copy
from pobi.port.porting import Port, port_project
from pobi.port.project import Project
from pobi.port.rules import load_rules
from pobi.port.to_mlx import translate_project
from pobi.port.verify.original import Original
from pobi.port.verify.trial import check_port, report_checks


class Draft:
    def __init__(
        self, project: Project, target: str, original: Original, verifies: bool, folder: Path
    ) -> None:
        write_copy(project, {}, folder)
        self.project, self.target, self.original = project.moved_to(folder), target, original
        self._pristine, self._verifies = project, verifies
        self._rewritten: dict[str, bytes] = {}
        self._is_compiled = verifies and target != "mlx"  # whose check is part of the port
        self.port = self.make_port(self.project)
        self.checks = self.check(self.port)

    def text(self, path: str) -> Text:
        return Text(self.project.read(path))

    def write(self, path: str, contents: bytes) -> None:
        replace_file(self.project.root / path, contents)
        self._rewritten[path] = contents
        if contents == self._pristine.read(path):
            del self._rewritten[path]

    def make_port(self, project: Project) -> Port:
        """Of the copy, or of a part of it."""
        if self.target == "mlx":
            return translate_project(project, self.original.trace_for, self.original.trial, self._verifies)
        port = port_project(project, load_rules(self.target))
        port.files = self._rewritten | port.files
        return port

    def check(self, port: Port) -> dict[str, Check]:
        """What `--verify` finds, if that was asked for."""
        if self._is_compiled:
            return check_port(self.original, load_rules(self.target), port, self.project)
        return {report.path: report.check for report in port.reports}

    def troubles(self, port: Port, checks: Mapping[str, Check]) -> dict[str, list[Remark]]:
        """The rules' remarks and the compiler's errors, at their lines in the copy."""
        found: dict[str, list[Remark]] = defaultdict(list)
        sources = set(self.project.sources)
        for report in port.reports:
            found[report.path] += [each for each in report.remarks if each.line and not each.is_idle]
        for name, error in compile_errors(checks):
            if (path := posixpath.normpath(name)) in sources:
                line = LineMap(self.ported_text(port, path), self.text(path))(error.line)
                found[path].append(replace(error, line=line))
        return {path: sorted(set(remarks)) for path, remarks in found.items() if remarks and path in sources}

    def ported_text(self, port: Port, path: str) -> Text:
        return Text(port.files.get(path) or self.project.read(path))

    def finish(self) -> Port:
        """With each remark at its line in the user's own file."""
        if self._is_compiled:
            report_checks(self._pristine, self.port, self.checks)
        for report in (each for each in self.port.reports if each.path in self._rewritten):
            to_pristine = LineMap(self.text(report.path), Text(self._pristine.read(report.path)))
            report.remarks = sorted({replace(each, line=to_pristine(each.line)) for each in report.remarks})
        return self.port
