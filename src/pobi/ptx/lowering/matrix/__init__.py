"""Matrix instructions (PTX ISA, "Warp Level Matrix Multiply-Accumulate Instructions")."""

# Importing a module registers its rules.
from pobi.ptx.lowering.matrix import mma, moves, wmma  # noqa: F401
