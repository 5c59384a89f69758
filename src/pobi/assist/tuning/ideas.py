"""The tree of ideas, which the model keeps and pobi stores.

As in K-Search (Cao et al., arXiv:2602.19128), ideas are apart from their code. So one is not given up for a
slip in writing it, and a step that is slower by itself can still be built on.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pobi.assist.dialogue import RejectedError, brief
from pobi.assist.tuning.record import Idea, IdeaState

EDITS_FORM = """{"add": [{"parent": 0, "idea": "what to change, and why that is faster", "priority": 0.8}],
 "update": [{"id": 2, "priority": 0.3}],
 "drop": [3]}"""

_MOST_ADDED = 5
_LONGEST_IDEA = 600


def describe_tree(ideas: list[Idea]) -> str:
    def lines(parent: int, depth: int) -> Iterator[str]:
        for number, idea in enumerate(ideas, 1):
            if idea.parent == parent:
                state = f"open, priority {idea.priority:g}" if idea.state == IdeaState.OPEN else idea.state
                yield f"{'  ' * depth}{number} [{state}] {idea.text} {idea.outcome}".rstrip()
                yield from lines(number, depth + 1)

    return "\n".join(["0 [the original]", *lines(0, 1)])


def next_idea(ideas: list[Idea]) -> Idea | None:
    """An idea comes after the one that it builds on."""
    open_ones = [idea for idea in ideas if idea.state == IdeaState.OPEN]
    ready = [each for each in open_ones if not each.parent or ideas[each.parent - 1].state != IdeaState.OPEN]
    return max(ready, key=lambda idea: idea.priority, default=None)


def starting_point(ideas: list[Idea], idea: Idea) -> int | None:
    """The measurement of its nearest ancestor that has working code, or None for the original."""
    while idea.parent:
        idea = ideas[idea.parent - 1]
        if idea.best is not None:
            return idea.best
    return None


def edited(ideas: list[Idea], answer: str) -> list[Idea]:
    tree = [replace(idea) for idea in ideas]
    try:
        edits = json.loads(answer[answer.index("{") : answer.rindex("}") + 1], strict=False)
        for each in edits.get("add", [])[:_MOST_ADDED]:
            parent = _number(each.get("parent", 0), tree, least=0)
            tree.append(Idea(parent, " ".join(each["idea"].split())[:_LONGEST_IDEA], _priority(each)))
        for each in edits.get("update", []):
            tree[_number(each["id"], tree) - 1].priority = _priority(each)
        _drop(tree, {_number(each, tree) for each in edits.get("drop", [])})
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        problem = brief(f"{type(error).__name__}: {error}")
        raise RejectedError(f"That is not JSON of the form that was asked for ({problem}).") from None
    if next_idea(tree) is None:
        raise RejectedError("No idea is open. Add one.")
    return tree


def _drop(tree: list[Idea], numbers: set[int]) -> None:
    for number, idea in enumerate(tree, 1):
        if number in numbers or idea.parent in numbers:
            numbers.add(number)
            idea.state = IdeaState.DROPPED if idea.state == IdeaState.OPEN else idea.state


def _number(given: Any, tree: list[Idea], least: int = 1) -> int:
    if not least <= int(given) <= len(tree):
        raise ValueError(f"there is no idea {given}")
    return int(given)


def _priority(edit: Any) -> float:
    priority = float(edit.get("priority", 0.5))
    if not 0 <= priority <= 1:
        raise ValueError("a priority is from 0 to 1")
    return priority
