"""Runs a port, a compilation or a model's answer, and compares the memory that it leaves with the original's.

`targets.py` is the way in. A `Check` with a failure has failed, one with a note could not be made, and any
other has passed at its level.
"""
