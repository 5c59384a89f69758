"""Merges the messages of the host and device passes, which read the same source and mostly agree."""

import re
from collections.abc import Iterable, Iterator

_HEADLINE = re.compile(r"(?:\S.*?: )?(?:fatal error|error|warning): ")
_INCLUDED_FROM = "In file included from "


def merge(logs: Iterable[str]) -> str:
    """Each message once. Within one log a headline may recur, for another instance of a template."""
    shown: list[str] = []
    earlier: set[str] = set()
    for log in logs:
        messages = list(_messages(log))
        shown += [text for headline, text in messages if headline not in earlier]
        earlier.update(headline for headline, _ in messages)
    return "".join(shown)


def _messages(log: str) -> Iterator[tuple[str, str]]:
    """Each headline, and the whole message: the includes that lead to it, its excerpt and its notes."""
    headline = text = includes = ""
    for line in log.splitlines(keepends=True):
        if line.startswith(_INCLUDED_FROM):
            includes += line
            continue
        if _HEADLINE.match(line) and ": note: " not in line:
            if text:
                yield headline, text
            headline, text = line, ""
        text += includes + line
        includes = ""
    if text:
        yield headline, text
