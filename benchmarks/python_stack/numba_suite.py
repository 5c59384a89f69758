"""Runs the tests that numba-cuda ships, on pobi. Start it with the Python of numba-cuda's environment.

A run goes on where the last one stopped. A test that crashes or hangs fails, and a new process goes on.
"""

import argparse
import contextlib
import importlib.util
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from .journal import Journal, Record

GOAL = 0.8
_REPOSITORY = Path(__file__).resolve().parents[2]
_PACKAGE = "numba.cuda.tests"
_LONGEST_CAUSE = 100
_EXAMPLES = 3


def main() -> int:
    options = _parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(options.folder.resolve() / f"{options.sample or 'all'}.jsonl")
    if not options.report:
        _run(journal, options)
    return 0 if _report(journal) >= GOAL else 1


def _run(journal: Journal, options: argparse.Namespace) -> None:
    if options.restart:
        journal.path.unlink(missing_ok=True)
    again = journal.having("started") + (journal.having("failed") if options.retry else [])
    # A file that could not be collected has no test's name.
    journal.add(*(Record(record.test, "waiting") for record in again if "::" in record.test))
    while journal.having("waiting") or not journal.read():
        _run_until_it_stops(journal, options)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/numba-results"), help="for the results")
    parser.add_argument("--sample", type=int, metavar="N", help="run a seeded sample of N tests")
    parser.add_argument("--time-limit", type=float, default=300, metavar="SECONDS", help="for each test")
    parser.add_argument("--retry", action="store_true", help="run the failed tests again")
    parser.add_argument("--restart", action="store_true", help="forget earlier results")
    parser.add_argument("--report", action="store_true", help="only print the results so far")
    return parser.parse_args()


def _run_until_it_stops(journal: Journal, options: argparse.Namespace) -> None:
    before = journal.read()
    log = journal.path.with_suffix(".log")
    status = _run_to_log(_pytest_command(journal, options), log)
    if journal.read() == before:
        sys.exit(f"pytest ran no test. Its output is in {log}.")
    silence = time.time() - journal.path.stat().st_mtime
    cause = "time limit" if silence >= options.time_limit - 1 else f"crash, with status {status}"
    details = log.read_text(errors="replace")[-6000:]
    for record in journal.having("started"):
        journal.add(Record(record.test, "failed", cause, details, silence))


def _pytest_command(journal: Journal, options: argparse.Namespace) -> list[str]:
    # Collecting a file compiles some of its kernels, so those that are done are left out.
    files = sorted({record.test.partition("::")[0] for record in journal.having("waiting")})
    modules = [f"{_PACKAGE}.{file.removesuffix('.py').replace('/', '.')}" for file in files]
    command = [sys.executable, "-m", "pytest", "-c", os.devnull, f"--rootdir={_tests_folder()}", "--quiet"]
    command += ["-p", f"{__package__}.numba_plugin", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
    command += ["-o", "consider_namespace_packages=true", "--benchmark-disable", "--tb=short"]
    command += ["--continue-on-collection-errors", "--disable-warnings", "--no-summary"]
    command += [f"--journal={journal.path}", f"--time-limit={options.time_limit}"]
    command += [f"--sample={options.sample}"] if options.sample else []
    return [*command, "--pyargs", *(modules or [_PACKAGE])]


def _tests_folder() -> Path:
    specification = importlib.util.find_spec("numba_cuda")
    if specification is None or specification.origin is None:
        sys.exit(f"{sys.executable} has no numba-cuda. Use `make test-numba`.")
    return Path(specification.origin).parent / "numba" / "cuda" / "tests"


def _run_to_log(command: list[str], log: Path) -> int:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(_REPOSITORY), *_python_path()])}
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, cwd=log.parent, env=environment, start_new_session=True
        )
        try:
            return process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):  # a test that hangs may leave children
                os.killpg(process.pid, signal.SIGKILL)


def _python_path() -> list[str]:
    return [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]


def _report(journal: Journal) -> float:
    """Prints the failures by cause, and returns the share that passed of the tests that ran."""
    by_cause = defaultdict(list)
    for record in journal.having("failed"):
        by_cause[_without_particulars(record.cause)].append(record.test)
    for cause, tests in sorted(by_cause.items(), key=lambda group: -len(group[1])):
        print(f"{len(tests):5}  {cause}")
        for test in tests[:_EXAMPLES]:
            print(f"{'':9}{test}")
    counts = Counter(record.outcome for record in journal.read().values())
    rate = counts["passed"] / max(counts["passed"] + counts["failed"], 1)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    share_of_all = counts["passed"] / max(counts.total(), 1)
    print(f"{rate:.1%} of the tests that ran passed, and {share_of_all:.1%} of all.")
    print(f"Each failure's details are in {journal.path}.")
    return rate


def _without_particulars(cause: str) -> str:
    cause = re.sub(r"\b_Z\w+", "NAME", cause)
    return re.sub(r"\b(0x[0-9a-f]+|[0-9]+)\b", "N", cause)[:_LONGEST_CAUSE]


if __name__ == "__main__":
    sys.exit(main())
