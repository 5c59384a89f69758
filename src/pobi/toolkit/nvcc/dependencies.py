"""Rules for make that list the files which a compile read."""

import re
from collections.abc import Iterable, Sequence

_FILE = re.compile(r"(?:\\[ #]|\S)+")


def read_rule(text: str) -> list[str]:
    """The prerequisites in a compiler's rule, whose target has no colon."""
    prerequisites = text.partition(":")[2].replace("\\\n", " ")
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in _FILE.findall(prerequisites)]


def write_rule(target: str, files: Sequence[str], with_phony_targets: bool) -> str:
    """`target` is as make should read it. The first file is the source."""
    rule = " \\\n    ".join([f"{target} :", *map(escape, files)]) + "\n"
    return rule + "".join(f"\n{escape(name)}:\n" for name in files[1:] if with_phony_targets)


def escape(name: str) -> str:
    return re.sub(r"([ #])", r"\\\1", name).replace("$", "$$")


def union(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
