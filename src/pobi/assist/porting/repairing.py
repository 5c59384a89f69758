"""Takes a project through the rules, and then each place that is left through a model."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from pobi.assist.dialogue import Dialogue, UnsolvedError
from pobi.assist.models.messages import ModelError
from pobi.assist.porting.device_code import FunctionRepair
from pobi.assist.porting.draft import Draft
from pobi.assist.porting.host_code import ProgramRepair
from pobi.capture.reader import open_trace
from pobi.capture.verify import Settings
from pobi.capture.verify.reference import Recording, find_recordings
from pobi.port.findings import Remark
from pobi.port.porting import Port
from pobi.port.project import Project
from pobi.port.structure import Function
from pobi.port.verify.original import Original, Trial


@dataclass(frozen=True)
class Task:
    target: str
    trial: Trial
    verifies: bool  # with the target's compiler
    edits_host_code: bool


@dataclass
class Repairs:
    port: Port
    done: int = 0
    failed: int = 0
    notes: list[tuple[str, str]] = field(default_factory=list)  # each with its file

    def summary(self) -> str:
        if self.done:
            rest = " The rest is as the rules left it." if self.failed else ""
            return f"The model made {self.done} verified repair(s).{rest}"
        if self.failed:
            return "Nothing from the model was verified, so this is the rules' port, unchanged."
        return "The rules left nothing that the model may repair, so it was not asked."


def port_with_model(project: Project, task: Task, dialogue: Dialogue) -> Repairs:
    with tempfile.TemporaryDirectory(prefix="pobi-port-") as folder:
        original = Original(project, task.trial, Path(folder, "trials"))
        draft = Draft(project, task.target, original, task.verifies, Path(folder).resolve() / "draft")
        repairs = Repairs(draft.port)
        try:
            _repair_device_code(draft, task, dialogue, repairs)
            if task.edits_host_code:
                _repair_host_code(draft, dialogue, repairs)
        except ModelError:
            repairs.failed += 1
        repairs.port = draft.finish()
    reports = {report.path: report for report in repairs.port.reports}
    for path, note in repairs.notes:
        reports.get(path, repairs.port.reports[0]).check.notes.append(note)
    return repairs


def _repair_device_code(draft: Draft, task: Task, dialogue: Dialogue, repairs: Repairs) -> None:
    """One at a time, since a repair moves lines, and lets the compiler get on to further errors."""
    tried: set[tuple[str, int]] = set()
    settings, recordings = Settings(task.trial.tolerance), None
    while found := _next_function(draft, tried):
        path, function, remarks = found
        if recordings is None:
            recordings = _recordings(draft.original, task)
        try:
            evidence = FunctionRepair(draft, path, function, recordings, settings).run(remarks, dialogue)
            repairs.notes.append((path, f"A model rewrote {function.name}. {evidence}"))
            repairs.done += 1
        except UnsolvedError as error:
            repairs.notes.append((path, f"{function.name} stays as the rules left it: {error}"))
            repairs.failed += 1


def _recordings(original: Original, task: Task) -> dict[str, list[Recording]]:
    """With a trace of the user's, no program is run unless `--verify` has run them anyway."""
    traces = [task.trial.trace] if task.trial.trace and not task.verifies else original.traces
    return find_recordings([process for trace in traces for process in open_trace(trace)])


def _next_function(draft: Draft, tried: set[tuple[str, int]]) -> tuple[str, Function, list[Remark]] | None:
    for path, remarks in draft.troubles(draft.port, draft.checks).items():
        text = draft.text(path)
        for number, function in enumerate(text.structure.functions):
            own = [remark for remark in remarks if remark.line in text.lines_of(function)]
            if own and (path, number) not in tried and text.is_for_device(function):
                tried.add((path, number))
                return path, function, own
    return None


def _repair_host_code(draft: Draft, dialogue: Dialogue, repairs: Repairs) -> None:
    for main in draft.original.runs:
        repair = ProgramRepair(draft, main)
        if not repair.places:
            continue
        try:
            repairs.notes.append(
                (main, f"A model ported {len(repair.places)} place(s). {repair.run(dialogue)}")
            )
            repairs.done += 1
        except UnsolvedError as error:
            repairs.notes.append((main, f"Its host code stays as the rules left it: {error}"))
            repairs.failed += 1
