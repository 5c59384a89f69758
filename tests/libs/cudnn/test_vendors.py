"""Convolutions by a stand-in for MIOpen, on the emulated card."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.emulator import building
from tests.libs.cudnn.convolutions import Case
from tests.libs.cudnn.operands import dnn
from tests.libs.cudnn.test_convolutions import check
from tests.support import amd
from tests.support.programs import cxx, run

HERE = Path(__file__).parent
LARGE = Case((2, 32, 17, 15), (16, 16, 3, 3), pad=(1, 2), stride=(2, 1), dilation=(1, 2))
DIRECTIONS = 3


@pytest.fixture(scope="module")
def convolve(tmp_path_factory):
    """Runs this file on an emulated card that has MIOpen beside its runtime."""
    folder = tmp_path_factory.mktemp("rocm")
    runtime = shutil.copy(building.hip_library(), folder)
    cxx(HERE / "miopen_stand_in.cpp", folder / "libMIOpen.so.1", "-shared", "-fPIC", runtime)
    rocm = {**amd.environment(), "POBI_DEVICE": "amd:0", "POBI_HIP_LIBRARY": runtime}

    def start(dtype, *layouts, **environment):
        command = sys.executable, "-m", __name__, dtype, *layouts
        result = run(*command, env=rocm | environment, cwd=HERE.parents[2], timeout=900)
        assert result.returncode == 0, result.stderr
        return result.stdout, result.stderr

    return start


def test_miopen_convolves_after_one_trial_of_each_problem(convolve):
    assert convolve("float32", "NCHW", "NHWC", "NCHW") == ("." * DIRECTIONS * (2 + 2 + 1), "")


@pytest.mark.full
def test_a_type_that_miopen_lacks_goes_to_the_kernels(convolve):
    assert convolve("float16", "NHWC") == ("", "")


@pytest.mark.full
def test_a_library_that_is_wrong_is_not_used(convolve):
    dots, messages = convolve("float32", "NCHW", MIOPEN_IS_WRONG=1)
    assert dots == "." * DIRECTIONS and "gave a wrong result in a trial" in messages


if __name__ == "__main__":
    for layout in sys.argv[2:]:
        check(dnn.ask("Create"), np.random.default_rng(0), LARGE, np.dtype(sys.argv[1]), layout, blends=False)
