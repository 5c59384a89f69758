"""The CUDA kernels on pobi as in their first launches, before they are specialised for their arguments."""

from benchmarks.peers import pobi


class Runner(pobi.Runner):
    specializes = False
