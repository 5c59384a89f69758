"""Turns CUDA sources into verified pairs. `build.py` lists the steps, and `pairs.py` those for one kernel."""
