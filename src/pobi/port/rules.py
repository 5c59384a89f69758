"""A target's rules, from `tables/`: its names, its support header, and how its builds differ."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pobi.port.names import load_names

TITLES = {"hip": "HIP", "sycl": "SYCL", "musa": "MUSA", "mlx": "MLX"}
TARGETS = tuple(TITLES)
SUPPORT_MARK = "SUPPORT"  # in a list of headers, it stands for the target's support header
# What nvcc lets pass, for compilers that are clang.
LENIENCE = ("-fno-strict-aliasing", "-fno-strict-return", "-Wno-c++11-narrowing", "-Wno-register")

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Rules:
    target: str
    title: str
    renames: dict[str, str]
    headers: dict[str, list[str]]
    defines: dict[str, list[str]]  # the macros that a header needs before it
    missing: dict[str, str]
    cautions: dict[str, str]  # for names that are renamed, and still need a look
    implicit_headers: list[str]  # what stands for the runtime's header, which nvcc includes unasked
    support_name: str  # empty if the target has no support header
    builds: dict[str, Any]

    @cached_property
    def support_text(self) -> str:
        """One header, with its parts in place."""

        def read(name: str) -> str:
            return (_FOLDER / "support" / name).read_text()

        whole = re.sub(r"// clang-format .*\n", "", read(self.support_name))
        return re.sub(r'#include "(.*)"\n', lambda part: "\n" + read(part[1]), whole)

    def suggestion_for(self, name: str) -> str | None:
        """None unless the table says that the name has no counterpart."""
        if name in self.missing:
            return self.missing[name]
        patterns = _patterns(self.target)
        return next((self.missing[key] for key, pattern in patterns if pattern.fullmatch(name)), None)


@cache
def load_rules(target: str) -> Rules:
    """`TARGET.toml` has what is written by hand, and wins over `TARGET_names.toml`."""
    table = tomllib.loads((_FOLDER / "tables" / f"{target}.toml").read_text())
    renames, headers = table["renames"], table.get("headers", {})
    missing: dict[str, str] = {}
    defines: dict[str, list[str]] = {}
    cautions: dict[str, str] = {}
    for group in table.get("missing", []):
        missing |= dict.fromkeys(group["names"].split(), group["suggestion"])
    if (_FOLDER / "tables" / f"{target}_names.toml").exists():
        names = load_names(target)
        renames = {name: new for name, new in names.renames.items() if name not in missing} | renames
        headers, missing, defines = names.headers | headers, names.missing | missing, names.defines
        cautions = names.cautions
    return Rules(
        target=target,
        title=table["title"],
        renames=renames,
        headers=headers,
        defines=defines,
        missing=missing,
        cautions=cautions,
        implicit_headers=table["implicit_headers"],
        support_name=table.get("support", ""),
        builds=table["builds"],
    )


@cache
def _patterns(target: str) -> list[tuple[str, re.Pattern[str]]]:
    """A `*` in a key stands for anything. The longest keys come first."""
    keys = sorted((key for key in load_rules(target).missing if "*" in key), key=len, reverse=True)
    return [(key, re.compile(".*".join(map(re.escape, key.split("*"))))) for key in keys]
