"""Checks and benchmarks of PyTorch on pobi. They run in the environment that has PyTorch."""
