"""Runs each CASE of programs/host_threads.cu."""

import re

import pytest

from tests.api.test_programs import PROGRAMS, cases
from tests.support.programs import pobi_nvcc, run_on_pobi


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return pobi_nvcc(PROGRAMS / "host_threads.cu", tmp_path_factory.mktemp("threads") / "threads")


@pytest.mark.parametrize("case", cases("host_threads.cu"))
def test_case(program, case, cold_cache):
    result = run_on_pobi(program, case)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert re.fullmatch(r"pobi: .* forked .*\n" if "fork" in case else "", result.stderr)
