"""Small tools for LLVM IR in the text form that clang prints."""

import re
from collections.abc import Iterable, Iterator

NAME = r'@(?:[-\w$.]+|"[^"]*")'
NAME_OR_STRING = re.compile(rf'{NAME}|"[^"]*"')

_PUNCTUATION = re.compile(r'"[^"]*"|[][(){}<>,]')


def append_to_array(ir: str, array: str, element_type: str, value: str, attributes: str = "") -> str:
    """Add an element to one of LLVM's special arrays, which need not exist yet."""
    element = f"{element_type} {value}"
    found = re.search(rf"(?m)^{re.escape(array)} = appending global \[(\d+) x [^]]*\] \[", ir)
    count, separator = (int(found[1]) + 1, ", ") if found else (1, "")
    start = f"{array} = appending global [{count} x {element_type}] [{element}{separator}"
    return ir.replace(found[0], start) if found else f"{ir}{start}]{attributes}\n"


def declare(ir: str, signatures: Iterable[str]) -> str:
    """Declare those of the functions, written like `void @free(ptr)`, that the module lacks."""
    for signature in signatures:
        name = signature[signature.index("@") : signature.index("(") + 1]
        if not re.search(rf"(?m)^de(clare|fine) [^@]*{re.escape(name)}", ir):
            ir += f"declare {signature}\n"
    return ir


def outer_groups(text: str) -> list[tuple[int, int]]:
    """The positions of the opening and closing bracket of each group that is inside no other."""
    brackets = [position for position, mark in _outer_punctuation(text) if mark != ","]
    return list(zip(brackets[::2], brackets[1::2], strict=False))


def split_at_commas(text: str) -> list[str]:
    """Commas in brackets and strings do not count."""
    commas = [position for position, mark in _outer_punctuation(text) if mark == ","]
    return [text[start + 1 : end].strip() for start, end in zip([-1, *commas], [*commas, None], strict=True)]


def _outer_punctuation(text: str) -> Iterator[tuple[int, str]]:
    depth = 0
    for match in _PUNCTUATION.finditer(text):
        mark = match[0]
        depth -= mark in (")", "]", "}", ">")
        if depth == 0 and not mark.startswith('"'):
            yield match.start(), mark
        depth += mark in ("(", "[", "{", "<")
