"""What all tests share: a private cache, the CUDA compilers, and the `full` and `sampled` markers."""

import os
import sys
from collections import Counter

import pytest

from tests.support import nvidia, opencl, sanitizers
from tests.support.programs import nvcc, pobi_nvcc


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests that are marked `full`")
    parser.addoption("--device", default="cpu", help="where programs, libraries and `libcuda` tests run")
    parser.addoption("--nvidia", action="store_true", help="run on NVIDIA's GPU and libraries, not on pobi")
    parser.addoption("--calls", help="a file to which those tests add the names of the calls that they make")
    parser.addoption("--native-sanitizer", choices=sanitizers.KINDS, help="what POBI_HOME was built with")


def pytest_configure(config):
    sanitizers.active = config.getoption("--native-sanitizer")
    nvidia.active = config.getoption("--nvidia")


def pytest_collection_modifyitems(config, items):
    if nvidia.active:
        items[:] = nvidia.select(items)
    if config.getoption("--full"):
        return
    quick = list(quick_tests(items))
    config.hook.pytest_deselected(items=list(set(items).difference(quick)))
    items[:] = quick


def quick_tests(items):
    cases_seen = Counter()
    for item in items:
        if item.get_closest_marker("full"):
            continue
        sampling = item.get_closest_marker("sampled")
        if sampling is None or cases_seen[item.function] % sampling.args[0] == 0:
            yield item
        cases_seen[item.function] += 1


@pytest.fixture(scope="session", autouse=True)
def private_settings(tmp_path_factory, pytestconfig):
    """Keep the developer's own cache and settings out of the tests. POBI_HOME says what is tested."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("POBI_") and name != "POBI_HOME":
                patch.delenv(name)
        patch.setenv("POBI_DEVICE", pytestconfig.getoption("--device"))  # not the developer's GPU
        if pytestconfig.getoption("--device").startswith("opencl") and "OCL_ICD_VENDORS" not in os.environ:
            patch.setenv("OCL_ICD_VENDORS", str(opencl.driver_library()))
        patch.setenv("POBI_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        if sanitizers.active:
            # Such libraries are in no Python environment, so they cannot find the compiler by themselves.
            patch.setenv("POBI_PYTHON", sys.executable)
        yield


@pytest.fixture
def cold_cache(tmp_path, monkeypatch):
    """An empty cache for one test and the processes that it starts. The folder does not exist yet."""
    folder = tmp_path / "cold-cache"
    monkeypatch.setenv("POBI_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session", params=[pobi_nvcc, pytest.param(nvcc, marks=pytest.mark.full)])
def build_cuda(request):
    """Builds like `pobi_nvcc`. Under --full the test runs again with NVIDIA's compiler, where it exists."""
    return request.param
