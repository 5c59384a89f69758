"""The compile worker and the cache. `native/jit/` is their other half, inside the running program."""
