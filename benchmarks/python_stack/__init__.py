"""CuPy, Triton and numba-cuda on pobi. Each runs in an environment of its own, which targets.mk makes."""
