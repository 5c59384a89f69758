"""Given the file that `pytest --full --calls=FILE tests/libs` wrote, fails if no test made some call."""

import sys
from pathlib import Path

from pobi.api.math_table import math_libraries


def main(path):
    libraries = [library for library in math_libraries() if library.name != "nccl"]  # see tests/nccl
    rows = [row for library in libraries for api in library.versions for row in api.functions.values()]
    implemented = {row.name for row in rows if row.implemented}
    uncalled = sorted(implemented - set(Path(path).read_text().split()))
    print(f"Tests make {len(implemented) - len(uncalled)} of the {len(implemented)} calls.", *uncalled)
    return bool(uncalled)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
