"""Graphs and stream capture. Each CASE of the two programs runs in a process of its own."""

import re

import pytest

from tests.api.test_programs import PROGRAMS, cases
from tests.support.programs import run_on_pobi

# What a case writes on stderr. All others must be silent.
MESSAGES = {
    "a_fault_ends_a_loop": r"pobi: kernel fail\(\), .* trap\n",
    "nesting_has_a_limit": r"pobi: graphs may nest at most 256 deep.*\n",
}


def check(program, case):
    result = run_on_pobi(program, case)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert re.fullmatch(MESSAGES.get(case, ""), result.stderr)


@pytest.fixture(scope="module")
def graphs_program(build_cuda, tmp_path_factory):
    return build_cuda(PROGRAMS / "graphs.cu", tmp_path_factory.mktemp("graphs") / "graphs")


@pytest.fixture(scope="module")
def capture_program(build_cuda, tmp_path_factory):
    return build_cuda(PROGRAMS / "capture.cu", tmp_path_factory.mktemp("capture") / "capture", "-lcuda")


@pytest.mark.parametrize("case", cases("graphs.cu"))
def test_explicit_graphs(graphs_program, case):
    check(graphs_program, case)


@pytest.mark.parametrize("case", cases("capture.cu"))
def test_capture(capture_program, case):
    check(capture_program, case)
