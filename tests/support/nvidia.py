"""`pytest --nvidia` checks the tests themselves, by running them on NVIDIA's GPU, compiler and libraries.

`on_nvidia.toml` says which tests can run there.
"""

import re
import tomllib
from pathlib import Path

import pytest

active = False


def _matcher(patterns):
    """A pattern is a part of a test's id, in which `*` stands for any text."""
    return re.compile("|".join(re.escape(pattern).replace(r"\*", ".*") for pattern in patterns)).search


def select(items):
    """The tests that apply. Those that are known to differ are skipped, with the reason."""
    table = tomllib.loads((Path(__file__).parents[1] / "on_nvidia.toml").read_text())
    is_included, is_excluded = _matcher(table["include"]), _matcher(table["exclude"])
    chosen = [item for item in items if is_included(item.nodeid) and not is_excluded(item.nodeid)]
    for difference in table["difference"]:
        differs = _matcher(difference["tests"])
        for item in chosen:
            if differs(item.nodeid):
                item.add_marker(pytest.mark.skip(reason=difference["reason"]))
    return chosen
