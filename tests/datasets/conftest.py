import os
import shutil
from pathlib import Path

import pytest

from pobi.assist.dataset.records import Task
from tests.support import amd

HERE = Path(__file__).parent
STORED = HERE / "format-1"  # never written again: every later release must open it
COMPILERS = {Task.HIP: ("HIPCXX", "hipcc"), Task.SYCL: ("SYCLCXX", "icpx")}


def hide_vendors(monkeypatch):
    for variable, _ in COMPILERS.values():
        monkeypatch.setenv(variable, "no-such-compiler")


@pytest.fixture(params=[pytest.param(task, marks=pytest.mark.full) for task in COMPILERS])
def vendor(request, monkeypatch):
    variable, name = COMPILERS[request.param]
    if not shutil.which(os.environ.get(variable, name)):
        pytest.skip(f"there is no {name}: put it on PATH, or set {variable}")
    for setting, value in amd.program_environment().items() if request.param is Task.HIP else ():
        monkeypatch.setenv(setting, value)
    return request.param


@pytest.fixture
def cluster(monkeypatch):
    """The address of a scheduler with two workers, which have no HIP or SYCL compiler."""
    from benchmarks.datasets.cluster import two_workers

    hide_vendors(monkeypatch)
    with two_workers() as address:
        yield address
