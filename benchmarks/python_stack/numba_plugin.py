"""The pytest plugin through which `numba_suite` runs numba-cuda's tests, in numba-cuda's environment."""

import ctypes
import faulthandler
import os
import random
import time
from collections.abc import Generator
from pathlib import Path

import pytest

from .journal import Journal, Record

_SEED = 1
_LONGEST_DETAILS = 6000
# The errors of a kernel, which stay with its context: an illegal address, and those from an assert to a trap.
_STICKY_ERRORS = {700, *range(710, 720)}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--journal", type=Path)
    parser.addoption("--sample", type=int)
    parser.addoption("--time-limit", type=float)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(config))


@pytest.fixture(scope="class")
def initialize_from_pytest_config(request: pytest.FixtureRequest) -> None:
    """The tests ask for this fixture, which the wheel leaves out."""
    request.cls._dump_failed_filechecks = False


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._journal = Journal(config.getoption("journal"))
        self._sample = config.getoption("sample")
        self._time_limit = config.getoption("time_limit")
        self._error_stream = os.dup(2)
        self._reports: list[pytest.TestReport] = []
        self._uncollected: list[Record] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected.append(_failure(report.nodeid, report))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if not self._journal.read():
            chosen = items
            if self._sample is not None and self._sample < len(items):
                chosen = random.Random(_SEED).sample(items, self._sample)
            self._journal.add(*self._uncollected, *(Record(item.nodeid, "waiting") for item in chosen))
        waiting = {record.test for record in self._journal.having("waiting")}
        items[:] = [item for item in items if item.nodeid in waiting]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._journal.add(Record(item.nodeid, "started"))
        self._reports.clear()
        start = time.monotonic()
        faulthandler.dump_traceback_later(self._time_limit, exit=True, file=self._error_stream)
        result = yield
        is_spoilt = ctypes.CDLL("libcuda.so.1").cuCtxSynchronize() in _STICKY_ERRORS
        faulthandler.cancel_dump_traceback_later()
        self._journal.add(self._record(item.nodeid, time.monotonic() - start))
        if is_spoilt:
            os._exit(1)  # the other tests get a fresh process
        return result

    def _record(self, test: str, seconds: float) -> Record:
        """A test fails if any of its subtests does, and is skipped only if it is as a whole."""
        for report in self._reports:
            if report.failed:
                return _failure(test, report, seconds)
        for report in self._reports:
            if report.skipped and type(report) is pytest.TestReport:
                reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
                return Record(test, "skipped", reason, seconds=seconds)
        return Record(test, "passed", seconds=seconds)


def _failure(test: str, report: pytest.TestReport | pytest.CollectReport, seconds: float = 0) -> Record:
    """pobi's own message says more than the error code that the test sees."""
    ours = [line for line in report.capstderr.splitlines() if line.startswith("pobi:")]
    raised = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E  ")]
    details = report.longreprtext[-_LONGEST_DETAILS:] + "\n" + report.capstderr[-_LONGEST_DETAILS:]
    return Record(test, "failed", [*ours, *raised, "no message"][0], details, seconds)
