"""Runs each CASE of programs/launches.cu."""

import re

import pytest

from tests.api.test_programs import PROGRAMS, cases
from tests.support import sanitizers
from tests.support.programs import run_on_pobi

FAULT = r"pobi: kernel \w+\(.*\), block \(\d, 0, 0\): an illegal memory access .*\n"
FAULTING = ("wild_indices_fault", "the_hosts_handlers_get_only_the_hosts_faults")


@pytest.fixture(scope="module")
def program(build_cuda, tmp_path_factory):
    return build_cuda(PROGRAMS / "launches.cu", tmp_path_factory.mktemp("launches") / "launches")


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("case", cases("launches.cu"))
def test_case(program, case, threads):
    if case == "wild_indices_fault":
        sanitizers.require_unmapped_addresses()
    result = run_on_pobi(program, case, env={"POBI_THREADS": threads})
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert re.fullmatch(f"({FAULT})+" if case in FAULTING else "", result.stderr)
