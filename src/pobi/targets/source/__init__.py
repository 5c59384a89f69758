"""Prints kernels as structured source in languages of the C family."""
