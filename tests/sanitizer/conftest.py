import pytest

from pobi.home import library


@pytest.fixture(scope="session")
def driver_folder(tmp_path_factory):
    """For -lcuda. In the home's own lib64, NVIDIA's nvcc would find our runtime too."""
    folder = tmp_path_factory.mktemp("driver")
    (folder / "libcuda.so").symlink_to(library("libcuda.so.1"))
    (folder / "libpobi_core.so").symlink_to(library("libpobi_core.so"))
    return folder
