"""Ports each CUDA file of a project to MLX. The result is new files, beside the old ones."""

import posixpath
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pobi.errors import PobiError
from pobi.port import mlx
from pobi.port.findings import FileReport, Remark
from pobi.port.porting import Port
from pobi.port.project import Project
from pobi.port.verify.original import Original, Trial


def port_to_mlx(project: Project, trial: Trial, verifies: bool) -> Port:
    with tempfile.TemporaryDirectory(prefix="pobi-port-") as folder:
        trace_for = Original(project, trial, Path(folder)).trace_for if verifies else lambda _: trial.trace
        return translate_project(project, trace_for, trial, verifies)


def translate_project(
    project: Project, trace_for: Callable[[str], Path | None], trial: Trial, verifies: bool
) -> Port:
    port = Port()
    for path in filter(project.is_cuda, project.compiled):
        trial.progress(f"porting {path}")
        result = mlx.translate(project.root / path, project.flags_of(path), trace_for(path))
        files = {posixpath.join(posixpath.dirname(path), name): each for name, each in result.files.items()}
        if taken := files.keys() & port.files.keys():
            raise PobiError(f"two files would both become {min(taken)}. Rename {path}.")
        port.files |= files
        port.reports.append(FileReport(path, result.changes, sorted(map(_as_sentence, result.remarks))))
        if verifies:
            port.reports[-1].check = mlx.check(result)
    return port


def _as_sentence(remark: Remark) -> Remark:
    return replace(remark, reason=remark.reason.rstrip(".") + ".")
