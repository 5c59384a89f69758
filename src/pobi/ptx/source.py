"""Turns PTX, as people really save it, into plain text with its line numbers kept."""

import codecs
import posixpath
import re
from dataclasses import dataclass, field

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
# What the C preprocessor leaves behind, and the older form of debugging data.
_IGNORED_LINE = re.compile(r"^[ \t]*+(?:@@DWARF\b|\#[ \t]*+(?:line\b|\d)).*", re.MULTILINE)
# Nearly every comment. Dropping these first is quick, and harmless even inside a block comment.
_PLAIN_COMMENT = re.compile(r'//(?<![*/]//)[^\n"*]*+(?=\n)')
_FILE_BEFORE_STRING = re.compile(r"\.file\s+(\d{1,10})\s*\Z")
_FILE_REACH = 64  # how far before a string its `.file` may start
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|\\)")
_LONGEST_QUOTE = 200


@dataclass(eq=False)
class Source:
    """One module's text, with no comments and with every string emptied."""

    text: str
    label: str  # what messages call it
    files: dict[int, str] = field(default_factory=dict)  # the paths that `.file` gives, by number
    gap_bytes: int = 0  # the zeros that its initialisers have implied so far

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
    text = content if isinstance(content, str) else decode(content)
    # The driver API takes PTX as a C string, and fatbins pad it with zeros.
    text = text.partition("\0")[0].removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")

    text = _PLAIN_COMMENT.sub("", text)
    source = Source(text, label)
    source.text = _COMMENT_OR_STRING.sub(_Blanker(source).blank, text)
    if "#" in source.text or "@@" in source.text:
        source.text = _IGNORED_LINE.sub("", source.text)
    return source


class _Blanker:
    """Gives the stand-in for each comment and string in turn, and keeps the strings that name files."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._previous_end = 0
        self._open_file: int | None = None  # the number of the file that the previous string named

    def blank(self, match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == '"':
            self._note_file(match)
            return '""'
        if found[1] == "*" and not found.endswith("*/", 2):
            line = self._source.text.count("\n", 0, match.start()) + 1
            raise self._source.invalid(line, "this comment never ends; close it with `*/`")
        return "\n" * found.count("\n") or " "

    def _note_file(self, string: re.Match[str]) -> None:
        """Compilers write `.file 1 "path"` or `.file 1 "folder" "name"`."""
        files = self._source.files
        start = max(self._previous_end, string.start() - _FILE_REACH)
        before = self._source.text[start : string.start()]
        number, self._open_file, self._previous_end = self._open_file, None, string.end()
        if directive := _FILE_BEFORE_STRING.search(before):
            self._open_file = int(directive[1])
            files[self._open_file] = _unescape(string[0][1:-1])
        elif number is not None and before.isspace():
            files[number] = posixpath.join(files[number], _unescape(string[0][1:-1]))


def _unescape(string: str) -> str:
    """Compilers write a path's UTF-8 bytes as octal escapes. Other tools leave them as they are."""
    raw = string.encode("latin-1" if max(string, default="") <= "\xff" else "utf-8", "replace")
    raw = _ESCAPE.sub(lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 8)]), raw)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def decode(content: bytes) -> str:
    for mark, encoding in _MARKED_ENCODINGS:
        if content.startswith(mark):
            return content.decode(encoding, "replace")
    if content[:2].count(0) == 1 and content[2:4].count(0) == 1:
        return content.decode("utf-16-le" if content[0] else "utf-16-be", "replace")
    # Only comments and strings may hold anything but ASCII.
    return content.removeprefix(codecs.BOM_UTF8).decode("latin-1")
