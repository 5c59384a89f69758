"""Reads NVRTC's options."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from pobi.errors import PobiError
from pobi.toolkit import clang

_STANDARDS = {"03": "11", "11": "11", "14": "14", "17": "17", "20": "20", "23": "23"}
_TRUTHS = {"true": True, "1": True, "on": True, "false": False, "0": False, "off": False}
_WORD = re.compile(r"(--?[\w-]+)(?:(?:=|\s+)(.*))?", re.DOTALL)
_JOINED = re.compile(r"(-[DUI])=?\s*(.+)", re.DOTALL)


class OptionError(PobiError):
    """An option is unknown, or has a value that it cannot take."""


class _Takes(Enum):
    NOTHING = auto()  # but "=false" turns it off
    VALUE = auto()


class _Option(NamedTuple):
    name: str
    short: str
    takes: _Takes = _Takes.NOTHING


_WITH_EFFECT = [
    _Option("gpu-architecture", "arch", _Takes.VALUE),
    _Option("std", "std", _Takes.VALUE),
    _Option("define-macro", "D", _Takes.VALUE),
    _Option("undefine-macro", "U", _Takes.VALUE),
    _Option("include-path", "I", _Takes.VALUE),
    _Option("pre-include", "include", _Takes.VALUE),
    _Option("no-source-include", "no-source-include"),
    _Option("device-c", "dc"),
    _Option("device-w", "dw"),
    _Option("relocatable-device-code", "rdc"),
    _Option("dlink-time-opt", "dlto"),
    _Option("device-debug", "G"),
    _Option("dopt", "dopt"),
    _Option("generate-line-info", "lineinfo"),
    _Option("use_fast_math", "use_fast_math"),
    _Option("ftz", "ftz"),
    _Option("prec-div", "prec-div"),
    _Option("prec-sqrt", "prec-sqrt"),
    _Option("fmad", "fmad"),
    _Option("builtin-move-forward", "builtin-move-forward"),
    _Option("builtin-initializer-list", "builtin-initializer-list"),
    _Option("device-as-default-execution-space", "default-device"),
    _Option("device-int128", "device-int128"),
    _Option("disable-warnings", "w"),
    _Option("brief-diagnostics", "brief-diag"),
    _Option("optix-ir", "optix-ir"),
    _Option("pobi-standard-library", "pobi-standard-library"),
]
# These steer NVIDIA's own optimiser, assembler, diagnostics or precompiled headers.
_WITHOUT_EFFECT = [
    _Option("create-pch", "create-pch", _Takes.VALUE),
    _Option("device-float128", "device-float128"),
    _Option("device-stack-protector", "device-stack-protector"),
    _Option("diag-error", "diag-error", _Takes.VALUE),
    _Option("diag-suppress", "diag-suppress", _Takes.VALUE),
    _Option("diag-warn", "diag-warn", _Takes.VALUE),
    _Option("display-error-number", "err-no"),
    _Option("extensible-whole-program", "ewp"),
    _Option("extra-device-vectorization", "extra-device-vectorization"),
    _Option("fdevice-syntax-only", "fdevice-syntax-only"),
    _Option("fdevice-time-trace", "fdevice-time-trace", _Takes.VALUE),
    _Option("frandom-seed", "frandom-seed", _Takes.VALUE),
    _Option("gen-opt-lto", "gen-opt-lto"),
    _Option("instantiate-templates-in-pch", "instantiate-templates-in-pch"),
    _Option("jump-table-density", "jtd", _Takes.VALUE),
    _Option("maxrregcount", "maxrregcount", _Takes.VALUE),
    _Option("minimal", "minimal"),
    _Option("modify-stack-limit", "modify-stack-limit"),
    _Option("no-cache", "no-cache"),
    _Option("no-display-error-number", "no-err-no"),
    _Option("Ofast-compile", "Ofc", _Takes.VALUE),
    _Option("optimization-info", "opt-info", _Takes.VALUE),
    _Option("pch", "pch"),
    _Option("pch-dir", "pch-dir", _Takes.VALUE),
    _Option("pch-messages", "pch-messages"),
    _Option("pch-verbose", "pch-verbose"),
    _Option("ptxas-options", "Xptxas", _Takes.VALUE),
    _Option("restrict", "restrict"),
    _Option("split-compile", "split-compile", _Takes.VALUE),
    _Option("time", "time", _Takes.VALUE),
    _Option("use-pch", "use-pch", _Takes.VALUE),
]
_SPELLINGS = {
    spelling: option for option in _WITH_EFFECT + _WITHOUT_EFFECT for spelling in (option.name, option.short)
}


@dataclass
class Settings:
    """What the options said, by their long names. Of an option that is repeated, the last counts."""

    switches: dict[str, bool] = field(default_factory=dict)
    values: list[tuple[str, str]] = field(default_factory=list)

    def is_on(self, name: str, default: bool = False) -> bool:
        return self.switches.get(name, default)

    def every(self, name: str) -> list[str]:
        return [value for given, value in self.values if given == name]

    def last(self, name: str, default: str) -> str:
        return [default, *self.every(name)][-1]

    @property
    def wants_cubin(self) -> bool:
        return self.last("gpu-architecture", "").startswith("sm_")

    @property
    def is_device_default(self) -> bool:
        return self.is_on("device-as-default-execution-space")

    def include_folders(self, working_folder: str) -> list[str]:
        return [os.path.join(working_folder, _unquoted(folder)) for folder in self.every("include-path")]

    def for_clang(self) -> clang.Options:
        """All but the search for headers."""
        if self.is_on("optix-ir"):
            raise OptionError("pobi cannot make OptiX IR; leave out --optix-ir")
        fast = self.is_on("use_fast_math")
        return clang.Options(
            architecture=self._architecture(),
            standard=self._standard(),
            arguments=tuple(self._clang_arguments()),
            debug=self.is_on("device-debug") and not self.is_on("dopt"),
            line_info=self.is_on("generate-line-info") or self.is_on("device-debug"),
            relocatable=self.is_on("relocatable-device-code") or self.is_on("dlink-time-opt"),
            fast_math=fast,
            flush_denormals=self.is_on("ftz", fast),
            precise_division=self.is_on("prec-div", not fast),
            precise_square_root=self.is_on("prec-sqrt", not fast),
            fuse_multiply_add=self.is_on("fmad", True),
            run_time=not self.is_on("pobi-standard-library"),
        )

    def _architecture(self) -> str:
        try:
            return clang.architecture_named(self.last("gpu-architecture", clang.DEFAULT_ARCHITECTURE))
        except PobiError as error:
            raise OptionError(f"invalid value for --gpu-architecture (-arch): {error}") from None

    def _standard(self) -> str:
        given = self.last("std", "c++17")
        if (year := _STANDARDS.get(given.removeprefix("c++"))) is None:
            raise OptionError(f"invalid value for --std: {given!r}; choose c++03, 11, 14, 17, 20 or 23")
        return f"gnu++{year}"

    def _clang_arguments(self) -> Iterator[str]:
        macro_flags = {"define-macro": "-D", "undefine-macro": "-U"}
        for name, value in self.values:
            if name in macro_flags:
                yield from (macro_flags[name], value)
        conditional = {
            "-D__CUDACC_RTC_INT128__": self.is_on("device-int128"),
            "-D__POBI_NO_MOVE_FORWARD__": not self.is_on("builtin-move-forward", True),
            "-D__POBI_NO_INITIALIZER_LIST__": not self.is_on("builtin-initializer-list", True),
            "-w": self.is_on("disable-warnings"),
            "-fno-caret-diagnostics": self.is_on("brief-diagnostics"),
        }
        yield from (argument for argument, is_wanted in conditional.items() if is_wanted)


def read_options(words: Sequence[str]) -> Settings:
    """A value follows its option after "=", after a space, or as the next word."""
    settings = Settings()
    pending = [word.strip() for word in reversed(words) if word.strip()]
    while pending:
        word = pending.pop()
        match = _JOINED.fullmatch(word) or _WORD.fullmatch(word)
        option = _SPELLINGS.get(match[1].lstrip("-")) if match else None
        if match is None or option is None:
            raise OptionError(f"unrecognized option {word} found")
        value = match[2]
        if value is None and pending and (option.takes is _Takes.VALUE or pending[-1] in _TRUTHS):
            value = pending.pop()
        _record(settings, option, value)
    return settings


def _record(settings: Settings, option: _Option, value: str | None) -> None:
    if option.takes is _Takes.VALUE:
        if not value:
            raise OptionError(f"--{option.name} needs a value")
        settings.values.append((option.name, value))
    elif option.name in ("device-c", "device-w"):
        settings.switches["relocatable-device-code"] = option.name == "device-c"
    elif value is None or value.lower() in _TRUTHS:
        settings.switches[option.name] = _TRUTHS[(value or "true").lower()]
    else:
        raise OptionError(f"invalid value for --{option.name}: {value!r}; write true or false")


def _unquoted(path: str) -> str:
    return path[1:-1] if len(path) > 1 and path[0] == path[-1] == '"' else path
