"""A model with a budget. It waits out the failures that pass."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pobi.assist.models.messages import (
    Backend,
    BudgetError,
    Conversation,
    Limits,
    ModelError,
    RefusedError,
    Reply,
    TransientError,
)

_TRIES = 8
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0
_CHARACTERS_PER_TOKEN = 3  # on the safe side, for code
_SHORTEST_REPLY = 64  # in tokens; less is not worth asking for
_LONGEST_REPLY = 1 << 20  # in characters


@dataclass(frozen=True)
class Budget:
    tokens: float = 500_000  # of questions and replies together
    seconds: float = 3600  # from the first request
    reply_tokens: int = 4096
    request_seconds: float = 300


class Model:
    def __init__(
        self, name: str, backend: Backend, budget: Budget, tell: Callable[[str], None] = lambda _: None
    ) -> None:
        """`tell` gets a line whenever there is a wait."""
        self.name, self.budget = name, budget
        self.tokens_used = self.requests = 0
        self._backend, self._tell = backend, tell
        self._deadline = math.inf

    def ask(self, conversation: Conversation, reply_tokens: int | None = None) -> Reply:
        return self._ask([conversation], reply_tokens or self.budget.reply_tokens, None)[0]

    def ask_each(
        self, conversations: Sequence[Conversation], temperature: float | None
    ) -> Iterator[Reply | None]:
        """A request that is refused gets None."""
        size = self._backend.batch_size
        for start in range(0, len(conversations), size):
            yield from self._ask_or_split(conversations[start : start + size], temperature)

    def _ask_or_split(
        self, batch: Sequence[Conversation], temperature: float | None
    ) -> Sequence[Reply | None]:
        try:
            return self._ask(batch, self.budget.reply_tokens, temperature)
        except RefusedError as error:
            if len(batch) > 1:
                return [reply for each in batch for reply in self._ask_or_split([each], temperature)]
            self._tell(str(error))
            return [None]

    def _ask(
        self, batch: Sequence[Conversation], reply_tokens: int, temperature: float | None
    ) -> list[Reply]:
        self._deadline = min(self._deadline, time.monotonic() + self.budget.seconds)
        asked = [_estimate(*(message["content"] for message in conversation)) for conversation in batch]
        for tries in range(1, _TRIES + 1):
            limits = replace(self._limits(asked, reply_tokens), temperature=temperature)
            try:
                replies = self._backend.answer(batch, limits)
                break
            except TransientError as error:
                self._wait(error, tries)
        self.requests += len(replies)
        for size, reply in zip(asked, replies, strict=True):
            self.tokens_used += reply.tokens or size + _estimate(reply.text)
        return list(map(_tidied, replies))

    def _limits(self, asked: Sequence[int], reply_tokens: int) -> Limits:
        room = (self.budget.tokens - self.tokens_used - sum(asked)) / len(asked)
        if room < min(reply_tokens, _SHORTEST_REPLY):
            raise BudgetError(
                f"the budget of {self.budget.tokens:.0f} tokens is used up. Raise --max-tokens."
            )
        self._check_time(0)
        seconds = min(self.budget.request_seconds, self._deadline - time.monotonic())
        return Limits(int(min(reply_tokens, room)), seconds)

    def _check_time(self, needed: float) -> None:
        if time.monotonic() + needed >= self._deadline:
            raise BudgetError(f"the budget of {self.budget.seconds:g} seconds is used up. Raise --max-time.")

    def _wait(self, error: TransientError, tries: int) -> None:
        if tries == _TRIES:
            raise ModelError(f"{self.name} failed {tries} times in a row: {error}.") from None
        wait = min(_FIRST_WAIT * 2 ** (tries - 1), _LONGEST_WAIT) if error.wait is None else error.wait
        self._tell(f"{self.name}: {error}. Trying again in {wait:g} s.")
        self._check_time(wait)
        time.sleep(wait)


def _estimate(*texts: str) -> int:
    return math.ceil(sum(map(len, texts)) / _CHARACTERS_PER_TOKEN)


def _tidied(reply: Reply) -> Reply:
    """JSON can hold halves of characters, which no file can."""
    text = reply.text[:_LONGEST_REPLY].encode(errors="replace").decode()
    return Reply(text, reply.is_cut_off or len(reply.text) > _LONGEST_REPLY, reply.tokens)
