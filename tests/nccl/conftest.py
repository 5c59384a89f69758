import os

import pytest

from pobi.errors import PobiError
from pobi.jit import gloo
from tests.libs.conftest import engine, free_device_memory, rng  # noqa: F401
from tests.nccl import harness

GLOO_PREFIX = os.environ.get("TEST_GLOO", "")


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    """Nothing here listens on a real network."""
    for name in [name for name in os.environ if name.startswith("NCCL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "=lo")
    monkeypatch.setenv("POBI_GLOO", GLOO_PREFIX)


@pytest.fixture
def needs_gloo():
    try:
        return gloo.find(GLOO_PREFIX)
    except PobiError as error:
        pytest.skip(str(error))


@pytest.fixture
def make_ranks(needs_gloo, free_device_memory):  # noqa: F811
    """Makes the ranks of a communicator in this process, and aborts what the test leaves."""
    yield harness.make_ranks
    harness.abort_all()
