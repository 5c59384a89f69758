"""Each test is named for a fault that users of another CUDA layer met, and passes if pobi is free of it."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.programs import run_on_pobi

KERNELS = Path(__file__).with_name("kernels.cu")
CASES = re.findall(r"^CASE\((\w+)\)", KERNELS.read_text(), re.MULTILINE)


def assert_silent_success(result):
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.fixture(scope="module", params=["-O2", pytest.param("-G", marks=pytest.mark.full)])
def program(request, build_cuda, tmp_path_factory):
    return build_cuda(KERNELS, tmp_path_factory.mktemp("faults") / "kernels", request.param)


@pytest.mark.parametrize("case", CASES)
def test_fault(program, case):
    assert_silent_success(run_on_pobi(program, case))


@pytest.mark.full
def test_thrust_ignores_its_stream_policy(build_cuda, tmp_path):
    source = Path(__file__).with_name("thrust_on_a_stream.cu")
    assert_silent_success(run_on_pobi(build_cuda(source, tmp_path / "thrust")))


def test_a_missing_dependency_goes_unnamed(program, cold_cache, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['llvmlite'] = None\n")
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(tmp_path))} exec {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o700)
    result = run_on_pobi(program, "a_full_mask_reaches_into_the_next_warp", env={"POBI_PYTHON": python})
    assert result.returncode == 1
    assert "llvmlite" in result.stderr.splitlines()[0]
    assert "Traceback" not in result.stderr
