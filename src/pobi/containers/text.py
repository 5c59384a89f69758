"""PTX text, however an editor saved it."""

import codecs
import re

from pobi.containers.code import Kind, Piece, Version
from pobi.errors import InvalidImageError

# UTF-32 comes first because one of its marks begins like one of UTF-16's.
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f\x7f]")
_SAMPLE_SIZE = 4096


def read_text(data: memoryview, origin: str) -> Piece:
    """Give text with plain line ends and no byte order mark. Like a C string, it stops at a zero byte."""
    if _CONTROL_CHARACTER.search(_narrow(bytes(data[:_SAMPLE_SIZE])).rstrip(b"\0")):
        raise InvalidImageError(
            f"{origin} is not GPU code: expected PTX text, a fatbin, or a program or library built by nvcc."
        )
    text = _narrow(bytes(data)).partition(b"\0")[0]
    if not text or text.isspace():
        raise InvalidImageError(f"{origin} is empty: expected PTX text or a fatbin.")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return Piece((Version(Kind.PTX, 0, memoryview(text)),), plain_text=True)


def _narrow(text: bytes) -> bytes:
    """PTX is ASCII outside comments and strings, so any encoding that extends ASCII can stay as it is."""
    for mark, encoding in _WIDE_ENCODINGS.items():
        if text.startswith(mark):
            return text.decode(encoding, errors="replace").encode()
    return text.removeprefix(codecs.BOM_UTF8)
