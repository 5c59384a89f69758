"""Models behind a server, through their makers' SDKs. Both SDKs report failures in the same way."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from types import ModuleType
from typing import Any, TypeVar

from pobi.assist.models.messages import Conversation, Limits, ModelError, RefusedError, Reply, TransientError

Result = TypeVar("Result")

_PASSING = (408, 409, 429)  # besides the server's own errors
_ABOUT_THE_REQUEST = (400, 413, 422)
_LONGEST_DETAIL = 300
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)


class _Served:
    batch_size = 1

    def __init__(self, sdk: ModuleType, client: Any, name: str, key: str, key_variable: str) -> None:
        self._sdk, self._client, self._name = sdk, client, name
        self._key, self._key_variable = key, key_variable
        self._has_connected = False

    def answer(self, conversations: Sequence[Conversation], limits: Limits) -> list[Reply]:
        [conversation] = conversations
        try:
            reply = _within(limits.seconds, lambda: self._request(conversation, limits))
        except (TimeoutError, self._sdk.APITimeoutError):
            raise TransientError(f"no reply came in {limits.seconds:.3g} s") from None
        except self._sdk.APIConnectionError as error:
            raise self._unreachable(error) from None
        except self._sdk.APIStatusError as error:
            self._has_connected = True
            raise self._failure(error) from None
        except (self._sdk.APIError, *_MALFORMED):
            raise TransientError("the server's reply is not in the format of its API") from None
        self._has_connected = True
        return [Reply(self._without_key(reply.text), reply.is_cut_off, max(reply.tokens, 0))]

    def _request(self, conversation: Conversation, limits: Limits) -> Reply:
        raise NotImplementedError

    def _unreachable(self, error: Exception) -> Exception:
        """A server that was there may be restarting, but one that never was is most likely a mistake."""
        if self._has_connected or type(error.__cause__).__name__ != "ConnectError":
            return TransientError("the connection failed")
        return ModelError(f"cannot reach {self._client.base_url}. Check the address, and that it is serving.")

    def _failure(self, error: Any) -> Exception:
        status = error.status_code
        said = f"the server answered {status} ({self._without_key(_detail(error))[:_LONGEST_DETAIL]})"
        if status in _PASSING or status >= 500:
            return TransientError(said, _retry_after(error.response.headers))
        if status in _ABOUT_THE_REQUEST:
            return RefusedError(said)
        remedy = (
            f"the key in {self._key_variable}" if status in (401, 403) else "the model's name and address"
        )
        return ModelError(f"{said}. Check {remedy}.")

    def _without_key(self, text: str) -> str:
        """Servers quote a key that they reject. A short one is a placeholder, and may be any word."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


class OpenAiModel(_Served):
    def __init__(self, name: str, url: str | None, key: str, key_variable: str) -> None:
        """With no `url` it is OpenAI's own. With no `name` it is the one model that the server has."""
        import openai

        # The SDK insists on a key, though local servers take any.
        with _without_variables("OPENAI_") if url else contextlib.nullcontext():
            client = openai.OpenAI(api_key=key or "none", base_url=url, max_retries=0)
        super().__init__(openai, client, name, key, key_variable)
        # OpenAI's newer models reject the older word, and it is the only one that other servers all know.
        self._length_word = "max_tokens" if url else "max_completion_tokens"

    def _request(self, conversation: Conversation, limits: Limits) -> Reply:
        self._name = self._name or self._only_model(limits.seconds)
        options: dict[str, float] = {self._length_word: limits.reply_tokens}
        if limits.temperature is not None:
            options["temperature"] = limits.temperature
        response = self._client.chat.completions.create(
            model=self._name, messages=conversation, timeout=limits.seconds, **options
        )
        choice = response.choices[0]
        tokens = int(response.usage.total_tokens or 0) if response.usage else 0
        return Reply("".join([choice.message.content or ""]), choice.finish_reason == "length", tokens)

    def _only_model(self, seconds: float) -> str:
        names = [str(each.id) for each in self._client.models.list(timeout=seconds).data]
        if len(names) != 1:
            listed = ", ".join(names[:10]) or "none"
            raise ModelError(f"say which model, as in NAME@{self._client.base_url}. The server has {listed}.")
        return names[0]


class AnthropicModel(_Served):
    def __init__(self, name: str, key: str, key_variable: str) -> None:
        import anthropic

        super().__init__(anthropic, anthropic.Anthropic(api_key=key, max_retries=0), name, key, key_variable)

    def _request(self, conversation: Conversation, limits: Limits) -> Reply:
        """Its API takes no temperature."""
        response = self._client.messages.create(
            model=self._name, messages=conversation, max_tokens=limits.reply_tokens, timeout=limits.seconds
        )
        text = "".join(block.text for block in response.content if block.type == "text")
        is_cut_off = response.stop_reason in ("max_tokens", "model_context_window_exceeded")
        return Reply(text, is_cut_off, int(response.usage.input_tokens + response.usage.output_tokens))


@contextlib.contextmanager
def _without_variables(prefix: str) -> Iterator[None]:
    """An SDK would send the account and the headers that are meant for its maker to any server."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _within(seconds: float, work: Callable[[], Result]) -> Result:
    """The SDKs time each read, so a server that sends a byte now and then could hold them for ever."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result(min(seconds, threading.TIMEOUT_MAX))


def _detail(error: Any) -> str:
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
    message = body.get("message", body) if isinstance(body, dict) else body
    return " ".join(str(message or "no reason given").split())


def _retry_after(headers: Any) -> float | None:
    with contextlib.suppress(ValueError):
        if 0 <= (seconds := float(headers.get("retry-after", ""))) < float("inf"):
            return seconds
    return None
