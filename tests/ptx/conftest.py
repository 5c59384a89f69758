"""Every test that runs PTX does so through `device`, once on each engine."""

import pytest

from pobi.ir import interpreter
from tests.ptx.harness import Device

# Each has the signature of `interpreter.run`, returns what was printed and raises KernelFault.
ENGINES = {"interpreter": interpreter.run}


@pytest.fixture(params=ENGINES)
def device(request):
    return Device(ENGINES[request.param])
