"""A whole device must compute what the interpreter does."""

import pytest

from tests.ptx.harness import LoadedModule
from tests.ptx.through_libcuda import DriverDevice
from tests.support.random_kernels import generate


@pytest.mark.full
@pytest.mark.parametrize("seed", range(100))
def test_through_libcuda(seed):
    # Indices that wrap need a buffer of 4 GB, which is too much to copy.
    kernel = generate(seed, features=generate(seed).features - {"wrapping"})
    module, buffers = LoadedModule(kernel.ptx), kernel.buffers()
    scalars = [kernel.scalars[start : start + 4] for start in range(0, len(kernel.scalars), 4)]
    shape = {"grid": kernel.grid, "block": kernel.block}
    DriverDevice().launch(module, *buffers, bytes(8), *scalars, name=kernel.name, **shape)
    assert not kernel.difference(buffers, kernel.interpret())
