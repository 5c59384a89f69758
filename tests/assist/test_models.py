import os
import socket
import sys

import pytest

from pobi.assist.answers import code_in, fenced
from pobi.assist.dialogue import RejectedError, UnsolvedError
from pobi.assist.models import Budget, open_model
from pobi.assist.models.messages import BudgetError, ModelError, from_user
from pobi.errors import PobiError
from tests.assist.server import TOKENS, Fail, HangUp, Raw, Say, Stall, code
from tests.support.programs import run

KEY = "sk-not-a-real-key-0123456789"
QUESTION = [from_user("Hello?")]
VARIABLES = {"server": "POBI_MODEL_KEY", "openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("pobi.assist.models.model._FIRST_WAIT", 0.001)


@pytest.fixture(params=VARIABLES)
def model_with(request, server, monkeypatch):
    monkeypatch.setenv(VARIABLES[request.param], KEY)

    def make(*script, **budget):
        server.script += script
        name = server.model if request.param == "server" else f"{request.param}:scripted"
        return open_model(name, Budget(**budget))

    return make


def test_a_reply_comes_back_with_its_cost(model_with, server):
    model = model_with("Hello.", Say("Hel", is_cut_off=True), reply_tokens=77)
    first, second = model.ask(QUESTION), model.ask(QUESTION)
    assert (first.text, first.is_cut_off, second.is_cut_off) == ("Hello.", False, True)
    assert model.tokens_used == 2 * TOKENS
    request = server.requests[0]
    assert (request["model"], request["messages"]) == ("scripted", QUESTION)
    assert request.get("max_tokens", request.get("max_completion_tokens")) == 77
    assert KEY in str(server.headers[0])


def test_it_outlasts_rate_limits_stalls_and_nonsense(model_with):
    troubles = [Fail(429), Fail(503, headers={}), Stall(), HangUp(), Raw(b"<html>"), Raw(b"{}"), Raw(b"[1]")]
    assert model_with(*troubles, "At last.", request_seconds=1).ask(QUESTION).text == "At last."


def test_it_gives_up_on_a_server_that_keeps_failing(model_with):
    with pytest.raises(ModelError, match=r"failed 8 times in a row: .*500"):
        model_with(*[Fail(500)] * 8).ask(QUESTION)


def test_a_key_is_never_shown_or_passed_on(model_with):
    model = model_with(f"Your key is {KEY}.", Fail(401, f"bad key {KEY}"))
    assert KEY not in model.ask(QUESTION).text and KEY not in os.environ.values()
    with pytest.raises(ModelError, match=r"401 \(bad key \[key\]\). Check the key in \w+_KEY"):
        model.ask(QUESTION)


def test_a_makers_key_goes_to_no_other_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}")
    server.script += ["Hello."]
    open_model(f"{server.root}/v1", Budget()).ask(QUESTION)
    assert KEY not in str(server.headers[0]) and server.requests[0]["model"] == "only-one"


def test_the_budgets_hold(server):
    server.script += ["One.", "Two.", Fail(429, headers={"Retry-After": "3600"})]
    model = open_model(server.model, Budget(tokens=2.5 * TOKENS))
    assert [model.ask(QUESTION).text for _ in range(2)] == ["One.", "Two."]
    assert server.requests[1]["max_tokens"] < 1.5 * TOKENS
    with pytest.raises(BudgetError, match="--max-tokens"):
        model.ask(QUESTION)
    with pytest.raises(BudgetError, match="--max-time"):
        open_model(server.model, Budget(seconds=60)).ask(QUESTION)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gpt", "names no model"),
        ("anthropic:some", "ANTHROPIC_API_KEY"),
        ("http://me:secret@127.0.0.1/v1", "put any key in POBI_MODEL_KEY"),
        ("m@http://127.0.0.1:port/v1", "write the model's address like"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(PobiError, match=message) as caught:
        open_model(name, Budget())
    assert "secret" not in str(caught.value)


def test_a_server_that_is_not_there_is_reported_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="cannot reach"):
            open_model(f"m@http://127.0.0.1:{unused.getsockname()[1]}/v1", Budget()).ask(QUESTION)


def test_no_sdk_is_loaded_until_a_model_is_named():
    imports = "import sys, pobi.cli.port, pobi.cli.decompile, pobi.cli.tune"
    result = run(
        sys.executable, "-c", f"{imports}; print({{'openai', 'anthropic', 'torch'}} & set(sys.modules))"
    )
    assert result.stdout == "set()\n"


@pytest.mark.parametrize(
    "reply",
    [
        "x = 1;",
        "```\nold\n```\nbecomes\r\n```c++\r\nx = 1;\r\n```",
        "<think>```\nno\n```</think>```\nx = 1;\n",
    ],
)
def test_code_is_found_in_a_reply(reply):
    assert code_in(reply) == "x = 1;"


def test_code_with_a_fence_in_it_stays_code():
    assert code_in(fenced("a\n```\nb")) == "a\n```\nb"


def accept_right(answer):
    if answer != "right":
        raise RejectedError(f"{answer} is wrong.")
    return answer


def test_each_failure_goes_back_to_the_model(dialogue_with, server):
    script = [code("first"), Say("```\nrig", is_cut_off=True), "", code("first"), Fail(400)]
    script.append(Say(code("right") + "Or:\n```\nwro", is_cut_off=True))
    assert dialogue_with(*script, attempts=5).solve("it", "Well?", accept_right) == "right"
    objections = ["first is wrong", "was cut off", "holds no code", "gave that answer before. first is wrong"]
    assert all(each in server.told(number) for number, each in enumerate(objections, 1))
    assert server.requests[2]["max_tokens"] == 2 * server.requests[0]["max_tokens"]
    assert server.requests[5]["messages"] == [from_user("Well?")]  # the history was refused


def test_a_question_that_is_refused_is_unsolved(dialogue_with):
    with pytest.raises(UnsolvedError, match="too long"):
        dialogue_with(Fail(400, "too long")).solve("it", "Well?", accept_right)


def test_a_stored_answer_is_checked_again_and_not_asked_for(dialogue_with, server, tmp_path):
    dialogue_with(code("first"), code("right")).solve("it", "Well?", accept_right)
    checked = []
    dialogue_with().solve("it", "Well?", checked.append)
    assert (checked, len(server.requests)) == (["right"], 2)
    next((tmp_path / "journal").iterdir()).write_text('{"version": 1, "attempts": [7]}')
    assert dialogue_with(code("right")).solve("it", "Well?", accept_right) == "right"
