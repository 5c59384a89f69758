"""One project, with separate compilation and a static library, built by make and by CMake."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from pobi.home import home
from tests.support.programs import run

PROJECT = Path(__file__).parent / "project"
ANSWER = "12 42 after 1 call, on CUDA 13\n"


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_makefile(tmp_path):
    shutil.copytree(PROJECT, tmp_path, dirs_exist_ok=True)
    settings = {"CUDA_HOME": home()}
    succeed("make", env=settings)
    assert succeed("./app") == ANSWER
    assert "state.cu" in succeed("make", "--dry-run", "--what-if=scale.h", env=settings)


@pytest.mark.parametrize(
    ("folder", "variable", "value"),
    [
        (os.path.dirname(sys.executable), "CUDACXX", "bin/nvcc"),
        pytest.param("/usr/bin", "CUDACXX", "bin/nvcc", marks=pytest.mark.full),
        pytest.param("/usr/bin", "CUDA_HOME", ".", marks=pytest.mark.full),
    ],
    ids=["newest", "system", "system-CUDA_HOME"],
)
def test_cmake(folder, variable, value, tmp_path):
    cmake = shutil.which("cmake", path=folder)
    if cmake is None:
        pytest.skip(f"there is no cmake in {folder}")
    toolkit, settings = home(), {}
    if " " in str(toolkit):  # CMake would cut the path there; this is the documented remedy
        toolkit = settings["POBI_HOME"] = tmp_path / "home"
        toolkit.symlink_to(home())
    succeed(cmake, "-S", PROJECT, "-B", "build tree", env={**settings, variable: toolkit / value})
    succeed(cmake, "--build", "build tree", env=settings)
    assert succeed("build tree/app") == ANSWER


def test_the_compiler_links_cccl_into_the_home(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "cccl").symlink_to("a package that has moved")
    succeed(sys.executable, "-m", "pobi", "nvcc", "--version", env={"POBI_HOME": tmp_path})
    assert (tmp_path / "include" / "cccl" / "thrust" / "sort.h").is_file()


def test_the_home_s_compiler_works_through_a_link(tmp_path):
    (tmp_path / "nvcc").symlink_to(home() / "bin" / "nvcc")
    (tmp_path / "site.py").write_text("raise SystemExit(3)")
    assert "release 13.0, V13.0." in succeed("./nvcc", "--version", env={"PYTHONPATH": tmp_path})
