import pytest

from tests.libs.cudnn.operands import dnn


@pytest.fixture
def handle(engine):
    made = dnn.ask("Create")
    yield made
    dnn.Destroy(made)
