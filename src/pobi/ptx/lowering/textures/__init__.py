"""Texture and surface instructions, as ordinary loads, stores and arithmetic.

A handle is the address of a descriptor (`ptx/texture_descriptor.py`), so formats and modes are known only
when the kernel runs. Each instruction is expanded in place, and not called: later passes then drop the
channels that are not used, and share what several reads of one texture have in common.
"""

# Importing these registers their rules.
from pobi.ptx.lowering.textures import queries, reads, surfaces  # noqa: F401
