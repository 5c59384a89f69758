from pathlib import Path

import pytest

from tests.support.programs import pobi_nvcc

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def gpu_program(tmp_path_factory):
    return pobi_nvcc(PROGRAMS / "gpu.cu", tmp_path_factory.mktemp("gpu") / "gpu", "-lcuda")
