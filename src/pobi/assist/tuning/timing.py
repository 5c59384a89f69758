"""Judges a version's speed from rounds in which it and the original take turns.

A machine's speed drifts and jumps, so only the two times of one round are ever compared.
"""

import statistics
from collections.abc import Callable, Sequence

LEAST_GAIN = 1.05  # anything smaller is as likely to be luck, or to vanish on another day

_ROUNDS = 3
_HOPELESS = 0.75  # of the best ratio so far, in the first round
_ROUNDS_OF_ONE_PROCESS = 4
_PROCESSES = 3
_LOSSES_ALLOWED = 1  # a version that is no faster passes this by chance once in 300 times


def estimate(one_round: Callable[[], float], best: float) -> float:
    """`one_round` gives the original's time over the version's."""
    ratios = [one_round()]
    if ratios[0] > _HOPELESS * best:
        ratios += [one_round() for _ in range(_ROUNDS - 1)]
    return statistics.median(ratios)


def confirm(rounds_in_new_processes: Callable[[int], Sequence[float]]) -> tuple[float, bool]:
    """The ratio, and whether the gain is sure. The best estimate was partly luck, so none is reused."""
    ratios = [each for _ in range(_PROCESSES) for each in rounds_in_new_processes(_ROUNDS_OF_ONE_PROCESS)]
    ratio = statistics.median(ratios)
    return ratio, ratio >= LEAST_GAIN and sum(each <= 1 for each in ratios) <= _LOSSES_ALLOWED
