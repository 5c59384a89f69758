"""Runs a command of pobi's on a Dask cluster of two workers, which only this machine can reach."""

import contextlib
import logging
import sys
from collections.abc import Iterator

import distributed

from pobi.cli import main


@contextlib.contextmanager
def two_workers() -> Iterator[str]:
    """Gives the scheduler's address. Each worker is a process."""
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    ) as cluster:
        yield cluster.scheduler_address


if __name__ == "__main__":
    with two_workers() as address:
        status = main([*sys.argv[1:], "--cluster", address])
    sys.exit(status)
