"""The little Markdown that the page needs."""

import textwrap
from collections.abc import Iterable, Sequence

_WIDTH = 120


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def names(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text, _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def bullets(items: Iterable[str]) -> str:
    return "\n".join(paragraph(f"- {item}", "  ") for item in items)
