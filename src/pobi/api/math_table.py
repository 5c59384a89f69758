"""Reads the tables of the math libraries, whose rows stand for whole families of calls.

docs/libraries.md describes their format.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from .table import Api, Function, parse_function, read, read_rows, read_types

NAMES = ("cublas", "cublaslt", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl")

# For each of BLAS's letters: the element's type, then the letter and the type of its real part.
_ELEMENTS = {
    "S": ("float", "S", "float"),
    "D": ("double", "D", "double"),
    "C": ("cuComplex", "S", "float"),
    "Z": ("cuDoubleComplex", "D", "double"),
    "H": ("__half", "H", "__half"),
}
_RELEASE = "{release}"


@dataclass(frozen=True)
class MathLibrary:
    name: str
    header: str
    prelude: str  # what the header has before its own types
    needs: tuple[str, ...]  # the libraries whose types it uses
    failures: Mapping[str, str]  # see Failures in native/libs/common/entry.h
    versions: tuple[Api, ...]  # from the oldest to the newest

    @property
    def newest(self) -> Api:
        return self.versions[-1]


def math_libraries() -> list[MathLibrary]:
    return [math_library(name) for name in NAMES]


@cache
def math_library(name: str) -> MathLibrary:
    about = read(f"math/{name}/library.toml")
    status = about["status"]
    types = read_types(f"math/{name}/types.toml")
    missing = {symbol: Function(symbol, status, None, area="others") for symbol in about["missing"].split()}
    rows = read_rows(f"math/{name}/functions")
    versions = []
    for release, soname in about["sonames"].items():
        functions = {row.name: row for row in _functions(rows, status, release)}
        if stale := missing.keys() & functions.keys():
            raise ValueError(f"math/{name}/library.toml lists as missing: {' '.join(sorted(stale))}")
        tag = soname if about.get("versioned", True) else None
        versions.append(Api(name, soname, tag, status, about["constants"], types, functions | missing))
    needs = tuple(about.get("needs", ()))
    return MathLibrary(name, about["header"], about["prelude"], needs, about["failures"], tuple(versions))


def _functions(rows: Mapping[str, Any], status: str, release: str) -> Iterator[Function]:
    for pattern, family in rows.items():
        for name, row in _members(pattern, family):
            if _RELEASE in row.get("calls", ""):
                row |= {"calls": row["calls"].replace(_RELEASE, release), "only_cuda12": release == "12"}
            yield parse_function(name, row, status)


def _members(pattern: str, family: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    shared = {key: value for key, value in family.items() if key not in ("types", "wide")}
    for letters in family.get("types", [""]):
        words = _words(letters) if letters else {}
        name = _fill(pattern, words)
        row = {key: _fill(value, words) for key, value in shared.items()}
        yield name, row
        if family.get("wide"):
            yield f"{name}_64", _widened(row)


def _words(letters: str) -> dict[str, str]:
    value, real_letter, real = _ELEMENTS[letters[0]]
    cased = {"T": letters, "R": real_letter}
    return {
        **cased,
        **{key.lower(): text.lower() for key, text in cased.items()},
        "value": value,
        "real": real,
    }


def _fill(value: Any, words: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_fill(item, words) for item in value]
    if isinstance(value, str):
        return re.sub(r"\{(\w+)\}", lambda slot: words.get(slot[1], slot[0]), value)
    return value


def _widened(row: Mapping[str, Any]) -> dict[str, Any]:
    wide = {**row, "params": [re.sub(r"\bint\b", "int64_t", parameter) for parameter in row["params"]]}
    if "spelled" in row:
        wide["spelled"] += "_64"
    return wide
