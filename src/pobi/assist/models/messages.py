"""What passes between pobi and a model, whoever serves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypedDict

from pobi.errors import PobiError


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: str


Conversation = Sequence[Message]


def from_user(text: str) -> Message:
    return {"role": "user", "content": text}


def from_model(text: str) -> Message:
    return {"role": "assistant", "content": text}


@dataclass(frozen=True)
class Limits:
    """On one request."""

    reply_tokens: int
    seconds: float
    temperature: float | None = None  # None leaves it to the model; some accept no other


@dataclass(frozen=True)
class Reply:
    text: str
    is_cut_off: bool = False
    tokens: int = 0  # of the question and the reply; 0 if the server did not say


class Backend(Protocol):
    batch_size: int  # how many conversations it takes at once

    def answer(self, conversations: Sequence[Conversation], limits: Limits) -> list[Reply]: ...


class ModelError(PobiError):
    """The model can be asked nothing more."""


class BudgetError(ModelError):
    """Its tokens or its time are used up."""


class RefusedError(PobiError):
    """It will not take this request, which is usually too long. Another may do."""


class TransientError(PobiError):
    """The same request may succeed later."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait  # in seconds, if the server named a time
