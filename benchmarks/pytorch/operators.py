"""Compares `cuda` with `cpu` on the operators of PyTorch's OpInfo database, forward and backward.

A run goes on where the last one stopped. An operator that crashes or hangs fails, and a new process goes on.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmarks.python_stack.journal import Journal, Record

GOAL = 0.9


def main() -> int:
    options = _parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(options.folder / f"{options.dtype}-{options.sample or 'all'}.jsonl")
    if options.restart:
        journal.path.unlink(missing_ok=True)
    again = journal.having("started") + (journal.having("failed") if options.retry else [])
    journal.add(*(Record(record.test, "waiting") for record in again))
    while not options.report and (journal.having("waiting") or not journal.read()):
        _run_until_it_stops(journal, options)
    return 0 if _report(journal) >= GOAL or options.dtype != "float32" else 1


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--dtype", choices=("float32", "float16", "bfloat16"), default="float32")
    add("--sample", type=int, default=0, metavar="N", help="run a seeded sample of N operators")
    add("--folder", type=Path, default=Path("build/operator-results"), help="for the results")
    add("--time-limit", type=float, default=900, metavar="SECONDS", help="for each operator")
    add("--retry", action="store_true", help="run the failed operators again")
    add("--restart", action="store_true", help="forget earlier results")
    add("--report", action="store_true", help="only print the results so far")
    return parser.parse_args()


def _run_until_it_stops(journal: Journal, options: argparse.Namespace) -> None:
    before = journal.read()
    settings = map(str, (journal.path, options.dtype, options.sample, options.time_limit))
    command = [sys.executable, "-m", f"{__package__}.operator_worker", *settings]
    worker = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if journal.read() == before:
        sys.exit(f"No operator ran:\n{worker.stderr}")
    cause = "time limit" if "Timeout (" in worker.stderr else f"crash, with status {worker.returncode}"
    journal.add(
        *(Record(each.test, "failed", cause, worker.stderr[-6000:]) for each in journal.having("started"))
    )
    for line in worker.stderr.splitlines():
        if line.startswith("pobi:"):
            print(line, file=sys.stderr)


def _report(journal: Journal) -> float:
    """Returns the share that passed of all the operators."""
    records = journal.read().values()
    for record in journal.having("failed"):
        print(f"{record.test}: {record.cause}")
    kinds = Counter(
        (record.outcome, "" if record.outcome == "failed" else record.cause) for record in records
    )
    for (outcome, cause), count in kinds.most_common():
        print(f"{count:5} {outcome}" + (f": {cause}" if cause else ""))
    rate = len(journal.having("passed")) / max(len(records), 1)
    print(f"{rate:.1%} of {len(records)} operators passed. The details are in {journal.path}.")
    return rate


if __name__ == "__main__":
    sys.exit(main())
