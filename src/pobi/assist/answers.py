"""Puts code into a question, and finds it in a reply."""

import re

_THOUGHTS = re.compile(r"(?s)\A.*</think>")
_BLOCK = re.compile(r"(?ms)^[ \t]*(`{3,})[^`\n]*\n(.*?)(?:^[ \t]*\1`*[ \t]*$|\Z)")


def fenced(code: str, language: str = "") -> str:
    """The fence is longer than any run of backticks in the code, so that all of it stays code."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip(chr(10))}\n{fence}"


def code_blocks(reply: str) -> list[str]:
    text = _THOUGHTS.sub("", reply.replace("\r\n", "\n"))
    return [match[2] for match in _BLOCK.finditer(text)]


def whole_part(reply: str) -> str:
    """Of a reply that was cut off: up to the end of its last closed block, or else nothing."""
    text = reply.replace("\r\n", "\n")
    return text[
        : max((match.end() for match in _BLOCK.finditer(text) if match.end(2) < match.end()), default=0)
    ]


def code_in(reply: str) -> str:
    """The last block, since models show the old code or a sketch first. With no block, the whole reply."""
    return (code_blocks(reply) or [_THOUGHTS.sub("", reply)])[-1].strip("\n")
