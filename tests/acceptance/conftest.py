import functools

import pytest

from pobi.home import library
from tests.acceptance.suite import FOLDER, libraries
from tests.support.programs import nvcc


@pytest.fixture(scope="package")
def build(tmp_path_factory):
    """Compiling is the slow step, so a program is compiled once however it is linked."""
    # In the home's own lib64, NVIDIA's nvcc would find our runtime too, and link that in place of its own.
    driver_only = tmp_path_factory.mktemp("driver")
    (driver_only / "libcuda.so").symlink_to(library("libcuda.so.1"))
    (driver_only / "libpobi_core.so").symlink_to(library("libpobi_core.so"))

    @functools.cache
    def compile_object(compiler, name, *flags):
        return compiler(FOLDER / f"{name}.cu", tmp_path_factory.mktemp(name) / "program.o", "-c", *flags)

    @functools.cache
    def link(compiler, name, cudart, *flags):
        object_file = compile_object(compiler, name, *flags)
        options = [f"-cudart={cudart}", "--no-device-link", *libraries(name)]
        if compiler is nvcc:
            options.append(f"-L{driver_only}")
        return compiler(object_file, object_file.with_name(cudart), *options)

    return link
