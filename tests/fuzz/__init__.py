"""Seeded fuzzing of the readers: `python -m tests.fuzz ptx|containers|driver --seconds 600`."""
