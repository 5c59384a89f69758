"""Short runs of each fuzzer. They count inputs and not seconds, so that every machine tries the same ones."""

import sys
from pathlib import Path

import pytest

from pobi.ptx import PtxModule
from tests.fuzz import ptx
from tests.support.programs import run

CASES = {"ptx": 1500, "containers": 3000, "driver": 500, "sass": 150}


@pytest.mark.parametrize("factor", [1, pytest.param(20, marks=pytest.mark.full)])
@pytest.mark.parametrize("reader", CASES)
def test_damaged_input_gives_only_clean_errors(reader, factor, tmp_path):
    options = ["--cases", str(CASES[reader] * factor), "--seed", str(factor), "--findings", tmp_path]
    result = run(sys.executable, "-m", "tests.fuzz", reader, *options, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stdout + result.stderr
    tally = result.stdout.splitlines()[-1].lower()
    assert "accepted" in tally and "invalid" in tally


def test_the_ptx_is_valid_before_it_is_mutated():
    for statement in ptx.STATEMENTS:
        PtxModule([ptx.assemble([statement], ptx.declarations_for(statement) + ptx.TOP_LEVEL)]).check()
