"""Runs a script's checks, in an environment that has no test framework."""

import argparse
import time
import traceback
from collections.abc import Callable

Check = Callable[[], None]


class Checks:
    def __init__(self) -> None:
        self._checks: dict[str, Check] = {}

    def add(self, check: Check) -> Check:
        self._checks[check.__name__] = check
        return check

    def main(self) -> int:
        parser = argparse.ArgumentParser()
        parser.add_argument("names", nargs="*", metavar="CHECK", help=f"any of {', '.join(self._checks)}")
        names = parser.parse_args().names or list(self._checks)
        if unknown := [name for name in names if name not in self._checks]:
            parser.error(f"there is no check {unknown[0]!r}; --help lists them")
        passed = sum(map(self._run, names))
        print(f"{passed} of {len(names)} checks passed")
        return 0 if passed == len(names) else 1

    def _run(self, name: str) -> bool:
        start = time.monotonic()
        try:
            self._checks[name]()
        except Exception:
            print(f"FAIL {name}\n{traceback.format_exc()}", flush=True)
            return False
        print(f"ok   {name} ({time.monotonic() - start:.1f} s)", flush=True)
        return True
