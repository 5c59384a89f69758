"""PTX text. The front end decodes it; this only tells it from files that are no GPU code at all."""

import re

from pobi.containers.code import Kind, Piece, Version
from pobi.errors import InvalidImageError

_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x1f\x7f]")
_SAMPLE_SIZE = 1 << 20


def read_text(data: memoryview, origin: str) -> Piece:
    # Without its zeros, text in UTF-16 or UTF-32 shows its keywords too.
    sample = bytes(data[:_SAMPLE_SIZE]).replace(b"\0", b"")
    if not sample.strip():
        raise InvalidImageError(f"{origin} is empty: expected PTX text or a fatbin.")
    if b".version" not in sample and _CONTROL_CHARACTER.search(sample):
        raise InvalidImageError(
            f"{origin} is not GPU code: expected PTX text, a fatbin, or a program or library built by nvcc."
        )
    return Piece((Version(Kind.PTX, 0, data),), plain_text=True)
