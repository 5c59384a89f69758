"""nvcc's syntax: spellings, values, lists, quoting and option files."""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pobi.errors import PobiError
from pobi.toolkit.nvcc.options import PREFIXES, REFUSED, SPELLINGS, Option, Takes

# Two things that stand in a command line like options do.
INPUT = "(input)"
UNKNOWN = "(unknown)"

_DEEPEST_OPTION_FILE = 15
_LIST_TOKEN = re.compile(r'\\,|\\"|"[^"]*"|.', re.DOTALL)
_FORWARDING = ("forward-unknown-to-host-compiler", "forward-unknown-to-host-linker", "forward-unknown-opts")


class Argument(NamedTuple):
    name: str  # an option's long name, INPUT or UNKNOWN
    value: str = ""


class CommandLine:
    def __init__(self, arguments: list[Argument]) -> None:
        self.arguments = arguments

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.arguments if name in names]

    def last(self, name: str, default: str = "") -> str:
        return [default, *self.values(name)][-1]

    def choice(self, name: str, choices: Sequence[str], default: str = "") -> str:
        value = self.last(name, default)
        if value != default and value not in choices:
            raise PobiError(f"--{name} cannot be {value!r}. Choose one of {', '.join(choices)}.")
        return value

    def switch(self, name: str, default: bool) -> bool:
        return self.choice(name, ("true", "false"), str(default).lower()) == "true"


def parse(words: Sequence[str]) -> CommandLine:
    command_line = CommandLine(list(_read_arguments(deque(words), depth=0)))
    if command_line.has(UNKNOWN) and not command_line.has(*_FORWARDING):
        raise PobiError(
            f"unknown option '{command_line.values(UNKNOWN)[0]}'. `pobi nvcc --help` lists the options. "
            "If it is for the host compiler, put -Xcompiler before it."
        )
    return command_line


def words_from_environment(variable: str) -> list[str]:
    return split_words(os.environ.get(variable, ""), variable)


def split_words(text: str, origin: str) -> list[str]:
    """As a shell would, but with nothing expanded."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise PobiError(f"cannot read {origin}: {str(error).lower()}.") from None


def _read_arguments(words: deque[str], depth: int) -> Iterator[Argument]:
    while words:
        word = words.popleft()
        if word.startswith("@"):
            yield from _read_option_file(word[1:], depth)
        elif word.startswith("-") and word != "-":
            for argument in _read_option(word, words):
                if argument.name == "options-file":
                    yield from _read_option_file(argument.value, depth)
                else:
                    yield argument
        elif word:
            yield Argument(INPUT, word)


def _read_option(word: str, following: deque[str]) -> list[Argument]:
    option, value = _recognize(word)
    if option is None:
        return [Argument(UNKNOWN, word)]
    if option in REFUSED:
        raise PobiError(f"the option '{word}' is not supported. Build without it.")
    if option.takes is Takes.NOTHING:
        if value is not None:
            raise PobiError(f"the option '{word.partition('=')[0]}' takes no value.")
        return [Argument(option.name)]
    if value is None:
        if not following:
            raise PobiError(f"the option '{word}' needs a value after it.")
        value = following.popleft()
    values = _split_list(value) if option.takes is Takes.LIST else [value]
    return [Argument(option.name, value) for value in values]


def _recognize(word: str) -> tuple[Option | None, str | None]:
    """The option, and the value if the word holds that too."""
    spelling, equals, value = word.partition("=")
    if spelling in SPELLINGS:
        return SPELLINGS[spelling], value if equals else None
    if word in ("-m32", "-m64", "--m32", "--m64"):
        return SPELLINGS["-m"], word[-2:]
    for prefix in PREFIXES:
        if word.startswith(prefix) and (prefix != "-t" or word[2:].isdigit()):
            return SPELLINGS[prefix], word.removeprefix(prefix)
    return None, None


def _split_list(text: str) -> list[str]:
    """A comma separates values unless it is escaped, quoted or in brackets, or belongs to the linker."""
    values, depth = [""], 0
    for token in _LIST_TOKEN.findall(text):
        depth += (token in ("(", "<")) - (token in (")", ">"))
        if token == "," and depth <= 0 and not values[-1].startswith(("-Wl", "-Wa,", "-Wp,")):
            values.append("")
        else:
            values[-1] += "," if token == "\\," else token
    return [value for value in values if value]


def _read_option_file(name: str, depth: int) -> Iterator[Argument]:
    if depth == _DEEPEST_OPTION_FILE:
        raise PobiError(f"option files are nested more than {depth} deep at {name}. Does one name itself?")
    try:
        data = Path(name).read_bytes()
    except OSError as error:
        raise PobiError(f"cannot read the option file {name}: {error.strerror}.") from None
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = data.decode("utf-16", "replace") if is_wide else os.fsdecode(data).removeprefix("\ufeff")
    if "\0" in text:
        raise PobiError(f"the option file {name} is not text.")
    words = split_words(re.sub(r"\\\r?\n", "", text), f"the option file {name}")
    return _read_arguments(deque(words), depth + 1)
