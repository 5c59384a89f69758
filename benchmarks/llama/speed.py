"""Tokens a second against the CPU back end built for this machine, and the time to the first token."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .programs import ON_CUDA, THREADS, TOOLS_PYTHON, TYPES, complete, llama, model, run

_PROMPT, _GENERATED = 128, 32


def measure() -> Iterator[str]:
    for kind in TYPES:
        yield _first_token(kind)
        yield from _throughput(kind)


def _first_token(kind: str) -> str:
    """From the start of the process to its end, with an empty cache and then with what that run left."""
    model(kind)
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start = time.perf_counter()
            complete(kind, 1, *ON_CUDA, POBI_CACHE_DIR=cache)
            seconds.append(time.perf_counter() - start)
    return f"{kind}, first token: {seconds[0]:.1f} s cold, {seconds[1]:.1f} s warm"


def _throughput(kind: str) -> Iterator[str]:
    """With every kernel hot, as after a few hundred tokens. The run before the timed ones compiles them."""
    options = ("-p", _PROMPT, "-n", _GENERATED, "-r", 3, "-o", "json")
    for _ in range(2):
        rows = llama("bench", kind, *ON_CUDA, *options, POBI_SPECIALIZE="always").stdout
    peer = run(TOOLS_PYTHON, Path(__file__).with_name("peer.py"), model(kind), THREADS, _PROMPT, _GENERATED)
    for name, row, line in zip(("prompt", "generation"), json.loads(rows), peer.stdout.split(), strict=True):
        ours, theirs = row["avg_ts"], float(line)
        yield f"{kind}, {name}: {ours:.1f} tokens a second against {theirs:.1f} ({ours / theirs:.2f})"
