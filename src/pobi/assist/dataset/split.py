"""Chooses what is held out. A family's side depends on its name alone, so new sources never move it."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from pobi.port.tokens import Kind, tokenize

TRAIN, TEST = "train", "test"
HELD_OUT_PERCENT = 10

_RUN = 5  # tokens in each of the pieces that kernels are compared by
_ALIKE = 0.8  # of their pieces in common
_KEPT_NAMES = "threadIdx blockIdx blockDim gridDim __shared__ if else for while return"

_Pieces = frozenset[tuple[str, ...]]


def side_of(family: str, held_out: Collection[str] = ()) -> str:
    if held_out:
        return TEST if family in held_out else TRAIN
    draw = int.from_bytes(hashlib.sha256(family.encode()).digest()[:8], "big")
    return TEST if draw % 100 < HELD_OUT_PERCENT else TRAIN


def look_alikes(tested: Iterable[str], trained: Iterable[str]) -> dict[str, str]:
    """Each source among the first that is nearly one among the second, with that one."""
    known = {source: _pieces(source) for source in trained}
    counts = Counter(piece for pieces in known.values() for piece in pieces)
    users = defaultdict(list)
    for source, pieces in known.items():
        for piece in pieces:
            users[piece].append(source)
    found = {}
    for source in tested:
        own = _pieces(source)
        # A look-alike must share one of any so many, so the rarest will do.
        rarest = sorted(own, key=counts.__getitem__)[: math.ceil(len(own) * (1 - _ALIKE)) + 1]
        for other in sorted({each for piece in rarest for each in users.get(piece, ())}):
            if len(own & known[other]) >= _ALIKE * len(own | known[other]):
                found[source] = other
                break
    return found


def _pieces(source: str) -> _Pieces:
    """Names and numbers count as the same, except those of the functions that it calls."""
    tokens = tokenize(source)
    words = []
    for before, token, after in zip([*tokens[:1], *tokens], tokens, [*tokens[1:], *tokens[:1]], strict=False):
        is_called = after.text == "(" and before.text != "void"
        is_kept = token.kind is Kind.SIGN or is_called or token.text in _KEPT_NAMES.split()
        words.append(token.text if is_kept else token.kind.name)
    return frozenset(tuple(words[start : start + _RUN]) for start in range(max(len(words) - _RUN, 0) + 1))
