"""Turns PTX, as people really save it, into plain text with its line numbers kept."""

import codecs
import re
from dataclasses import dataclass

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ptx import limits

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKED_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
_LONGEST_QUOTE = 200


@dataclass(frozen=True, eq=False)
class Source:
    """One module's text, with no comments and with every string emptied."""

    text: str
    label: str  # what messages call it

    def invalid(self, line: int, message: str) -> InvalidPtxError:
        return InvalidPtxError(f"{self.label} line {line}: {message}")

    def unsupported(self, line: int, message: str) -> UnsupportedError:
        return UnsupportedError(f"{self.label} line {line}: {message}")


def quote(text: str) -> str:
    """The user's text, made short and printable for a message."""
    shown = ascii(text[:_LONGEST_QUOTE])[1:-1]
    return f"`{shown}...`" if len(text) > _LONGEST_QUOTE else f"`{shown}`"


def read_source(content: bytes | str, label: str) -> Source:
    if len(content) > limits.SOURCE_BYTES:
        raise InvalidPtxError(f"{label} is over {limits.SOURCE_BYTES} bytes long; split it into modules")
    text = content if isinstance(content, str) else _decode(content)
    # The driver API takes PTX as a C string, and fatbins pad it with zeros.
    text = text.partition("\0")[0].removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")

    def blank(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == '"':
            return '""'
        if found[1] == "*" and not found.endswith("*/", 2):
            line = text.count("\n", 0, match.start()) + 1
            raise Source(text, label).invalid(line, "this comment never ends; close it with `*/`")
        return "\n" * found.count("\n") or " "

    return Source(_COMMENT_OR_STRING.sub(blank, text), label)


def _decode(content: bytes) -> str:
    for mark, encoding in _MARKED_ENCODINGS:
        if content.startswith(mark):
            return content.decode(encoding, "replace")
    if content[:2].count(0) == 1 and content[2:4].count(0) == 1:
        return content.decode("utf-16-le" if content[0] else "utf-16-be", "replace")
    # Only comments and strings may hold anything but ASCII, and both are dropped.
    return content.removeprefix(codecs.BOM_UTF8).decode("latin-1")
