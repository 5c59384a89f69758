"""Checks and benchmarks of PyTorch on pobi: see docs/pytorch.md."""
