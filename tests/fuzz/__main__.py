"""Feeds a reader one mutated input after another, and reports all but clean errors."""

import argparse
import faulthandler
import importlib
import itertools
import random
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from pobi.errors import PobiError

# For one input, none of which is longer than about a megabyte.
CPU_SECONDS = 5
WALL_SECONDS = 120  # for a hang in native code, which no Python handler can interrupt
MEMORY_BYTES = 512 << 20
LONGEST_REPORT = 2000


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("reader", choices=["ptx", "containers", "driver", "sass"])
    parser.add_argument("--seconds", type=float, help="stop after this long")
    parser.add_argument("--cases", type=int, help="stop after this many inputs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="start at this case, to repeat a finding")
    parser.add_argument("--findings", type=Path, default=Path("build/fuzz"), help="where to save bad inputs")
    arguments = parser.parse_args()
    if arguments.seconds is None and arguments.cases is None:
        parser.error("give --seconds or --cases")
    return arguments


def limit_memory():
    """Limiting the address space catches a huge allocation even if its pages are never touched."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))


def interrupt(*_):
    raise TimeoutError(f"one input took over {CPU_SECONDS} s of CPU time")


def outcome_of(reader, content, rng):
    """A word for the tally. Raises whatever is no clean error."""
    faulthandler.dump_traceback_later(WALL_SECONDS, exit=True, file=sys.stdout)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        return reader.read(content, rng)
    except PobiError as error:
        return type(error).__name__
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        faulthandler.cancel_dump_traceback_later()


def main():
    arguments = parse_arguments()
    reader = importlib.import_module(f"tests.fuzz.{arguments.reader}")
    if arguments.reader != "driver":  # which reserves much address space, and reads in another process
        limit_memory()
    faulthandler.enable(sys.stdout)
    signal.signal(signal.SIGPROF, interrupt)
    deadline = time.monotonic() + (arguments.seconds or float("inf"))
    outcomes, places = Counter(), set()
    for case in itertools.islice(itertools.count(arguments.first), arguments.cases):
        if time.monotonic() > deadline:
            break
        rng = random.Random(f"{arguments.seed}:{case}")
        content = reader.generate(rng)
        try:
            outcomes[outcome_of(reader, content, rng)] += 1
        except Exception as error:
            outcomes["findings"] += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (type(error), frame.filename, frame.lineno)) not in places:
                places.add(place)
                report(arguments, case, content)
    print(
        f"{outcomes.total()} inputs:", ", ".join(f"{count} {name}" for name, count in outcomes.most_common())
    )
    return bool(places)


def report(arguments, case, content):
    arguments.findings.mkdir(parents=True, exist_ok=True)
    path = arguments.findings / f"{arguments.reader}-{arguments.seed}-{case}"
    path.write_bytes(content)
    print(f"--seed {arguments.seed} --first {case} --cases 1 repeats this, on the input in {path}:")
    print(traceback.format_exc(limit=-4)[-LONGEST_REPORT:], flush=True)


sys.exit(main())
