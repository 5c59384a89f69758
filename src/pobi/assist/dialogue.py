"""Asks a model, checks its answer, and tells it what is wrong, until an answer passes."""

from collections.abc import Callable
from typing import TypeVar

from pobi.assist.answers import code_in, whole_part
from pobi.assist.journal import Attempt, Journal
from pobi.assist.models import Model
from pobi.assist.models.messages import Message, ModelError, RefusedError, from_model, from_user
from pobi.errors import PobiError

Accepted = TypeVar("Accepted")

_LONGEST_OBJECTION = 3000
_LONGEST_SHOWN = 200
_CUT_OFF = "Your reply was cut off. Give only the code, with no explanation."


class RejectedError(PobiError):
    """What is wrong with an answer, in words for the model."""


class UnsolvedError(PobiError):
    """No answer passed. The message says what was wrong with the last."""


class Dialogue:
    def __init__(self, model: Model, journal: Journal, attempts: int, tell: Callable[[str], None]) -> None:
        self.model, self.journal, self.tell = model, journal, tell
        self.error: ModelError | None = None  # after which the model is asked nothing more
        self._attempts = attempts

    def solve(self, subject: str, question: str, check: Callable[[str], Accepted]) -> Accepted:
        """`check` gets the code in each reply, and raises RejectedError. `subject` is for the user."""
        question = question.encode(errors="replace").decode()
        attempts = self.journal.read(self.model.name, question)
        for number in range(self._attempts):
            if number == len(attempts):
                attempts.append(self._ask(question, attempts))
                self.journal.write(self.model.name, question, attempts)
            attempt = attempts[number]
            if not attempt.objection:
                try:
                    return check(_new_code(attempt, attempts[:number]))
                except RejectedError as error:
                    attempt.objection = str(error)[:_LONGEST_OBJECTION].encode(errors="replace").decode()
                self.journal.write(self.model.name, question, attempts)
            self.tell(f"{subject}: answer {number + 1} is rejected. {brief(attempt.objection)}")
        last = brief(attempts[self._attempts - 1].objection)
        raise UnsolvedError(f"none of {self._attempts} answer(s) passed. The last: {last}")

    def _ask(self, question: str, earlier: list[Attempt]) -> Attempt:
        if self.error:
            raise self.error
        # A reply that ran out of room gets more, but one that merely repeats itself would take any amount.
        room = self.model.budget.reply_tokens * (2 if any(each.is_cut_off for each in earlier) else 1)
        # If it is refused, then most likely the history and the room together outgrew the model's context.
        requests = [(_conversation(question, earlier[-1]), room)] if earlier else []
        for conversation, tokens in [*requests, ([from_user(question)], self.model.budget.reply_tokens)]:
            try:
                reply = self.model.ask(conversation, tokens)
                # Many a model finishes the code, and then talks until its room is used up.
                whole = whole_part(reply.text) if reply.is_cut_off else ""
                return Attempt(whole, False) if whole else Attempt(reply.text, reply.is_cut_off)
            except RefusedError as error:
                refusal = error
            except ModelError as error:
                self.error = error
                raise
        raise UnsolvedError(f"the model did not take the question: {refusal}.")


def _conversation(question: str, last: Attempt) -> list[Message]:
    """Only the last answer is repeated, so that each request costs about the same."""
    answer = "(a reply that was too long)" if last.is_cut_off else last.reply.strip() or "(an empty reply)"
    objection = f"{last.objection}\n\nMend that, and give your whole answer again in one code block."
    return [from_user(question), from_model(answer), from_user(objection)]


def _new_code(attempt: Attempt, earlier: list[Attempt]) -> str:
    if attempt.is_cut_off:
        raise RejectedError(_CUT_OFF)
    code = code_in(attempt.reply)
    if not code.strip():
        raise RejectedError("Your reply holds no code.")
    for each in earlier:
        if not each.is_cut_off and code_in(each.reply) == code:
            raise RejectedError(f"You gave that answer before. {each.objection}")
    return code


def brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_SHOWN else line[: _LONGEST_SHOWN - 3] + "..."
