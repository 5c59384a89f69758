"""Writes machine code as PTX, a line for each instruction. Importing a module here adds its rules."""

from pobi.sass.lifting import bits, conversions, floats, halves, images, integers, matrices, memory, warps

__all__ = ["bits", "conversions", "floats", "halves", "images", "integers", "matrices", "memory", "warps"]
