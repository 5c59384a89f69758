"""Find the machine's devices, test them, and choose the one to use by default."""
