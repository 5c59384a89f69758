"""Fills the cache before a program runs. See docs/cache.md."""

from pobi.precompile.fill import Summary, precompile
from pobi.precompile.plan import Wishes, read_history

__all__ = ["Summary", "Wishes", "precompile", "read_history"]
