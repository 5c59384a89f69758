import pytest

from pobi.assist import models
from pobi.assist.dialogue import Dialogue
from pobi.assist.journal import Journal
from pobi.cli import main
from tests.assist.server import ScriptedServer
from tests.capture.conftest import program, trace_of

__all__ = ["program", "trace_of"]


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    monkeypatch.setattr(models, "_keys", {})
    for name in models._KEY_VARIABLES.values():
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server(monkeypatch):
    """The makers' own addresses lead to it too, so that no test can reach them."""
    server = ScriptedServer()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.root}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
    yield server
    server.close()


@pytest.fixture
def dialogue_with(server, tmp_path):
    def make(*script, attempts=4, **budget):
        server.script += script
        model = models.open_model(server.model, models.Budget(**budget))
        return Dialogue(model, Journal(tmp_path / "journal"), attempts, lambda _: None)

    return make


@pytest.fixture
def command(capsys):
    """Runs `pobi` in this process, which has the SDK loaded already. Gives its status and what it said."""

    def run(*words):
        status = main(list(map(str, words)))
        return status, "".join(capsys.readouterr())

    return run
