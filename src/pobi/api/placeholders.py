"""The libraries that only have to load, from placeholders.toml: their tables, and their C++."""

from collections.abc import Iterator, Mapping
from typing import Any

from .entries import source_file, version_script
from .table import Api, Face, Function, read

_EXPORT = 'extern "C" __attribute__((visibility("default")))'


def libraries() -> list[Api]:
    return [api for name, about in read("placeholders.toml").items() for api in _versions(name, about)]


def files() -> Iterator[tuple[str, str]]:
    """The path and the text of each."""
    for name, about in read("placeholders.toml").items():
        for api in _versions(name, about):
            yield f"{api.soname}.cpp", source_file(*_definitions(api, about))
            yield f"{api.soname}.map", version_script(api)


def _versions(name: str, about: Mapping[str, Any]) -> Iterator[Api]:
    functions = {symbol: Function(symbol, "long", None) for symbol in about["names"].split()}
    if describer := about.get("describer"):
        functions[describer] = Function(describer, "int", None, face=Face.DIRECT)
    version = about.get("symbol_version")
    for soname in about["sonames"]:
        yield Api(name, soname, soname if version == "soname" else version, "int", {}, {}, functions)


def _definitions(api: Api, about: Mapping[str, Any]) -> Iterator[str]:
    """A long fills the register in which an int, a pointer or a structure of two ints is returned."""
    yield 'extern "C" long pobi_missing(const char* library, const char* name, long result);'
    for name, function in api.functions.items():
        if function.implemented:
            text = f"pobi does not implement {api.soname}"
            yield f'{_EXPORT} int {name}(int, const char** text) {{ if (text) *text = "{text}"; return 0; }}'
        else:
            result = about.get("results", {}).get(name, about["refusal"])
            yield f'{_EXPORT} long {name}() {{ return pobi_missing("{api.name}", "{name}", {result}); }}'
