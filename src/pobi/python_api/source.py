"""Compiles CUDA source with pobi's own libnvrtc, which caches what it makes."""

import ctypes
import functools
import os
import re
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import NamedTuple

from pobi.errors import PobiError
from pobi.python_api import driver

_TEXT_NAME = "<source>"
_INCLUDED_BY_US = re.compile(rf"(?m)^In file included from {_TEXT_NAME}:1:\n")


class Compiled(NamedTuple):
    ptx: bytes
    lowered_names: dict[str, str]


def compile_text(text: str, options: Sequence[str], names: Sequence[str]) -> Compiled:
    """Raises a PobiError whose message is the compiler's log."""
    _require_strings("options", options)
    _require_strings("templates", names)
    if "\0" in text:
        raise PobiError("the source has a zero byte in it; if it came from a UTF-16 file, use load_file")
    program = c_void_p()
    _call("nvrtcCreateProgram", byref(program), os.fsencode(text), _TEXT_NAME.encode(), 0, None, None)
    try:
        for name in names:
            _call("nvrtcAddNameExpression", program, name.encode())
        _compile(program, ["--pobi-standard-library", f"-arch=compute_{driver.capability()}", *options])
        return Compiled(_result(program, "PTX"), {name: _lowered(program, name) for name in names})
    finally:
        _call("nvrtcDestroyProgram", byref(program))


def compile_file(path: str, options: Sequence[str], names: Sequence[str]) -> Compiled:
    """The compiler reads the file itself, and so finds the headers beside it."""
    try:
        open(path, "rb").close()
    except OSError as error:
        raise PobiError(f"cannot read {path}: {error.strerror}.") from None
    whole_path = os.path.abspath(path)
    try:
        return compile_text(
            f"#include <{whole_path}>" if '"' in whole_path else f'#include "{whole_path}"', options, names
        )
    except PobiError as error:
        raise PobiError(_INCLUDED_BY_US.sub("", str(error))) from None


def _require_strings(parameter: str, words: Sequence[str]) -> None:
    if isinstance(words, str) or not all(isinstance(word, str) for word in words):
        raise TypeError(f"{parameter} must be a list of strings, not {words!r}")


@functools.cache
def _library() -> ctypes.CDLL:
    nvrtc = driver.open_library("libnvrtc.so.13")
    nvrtc.nvrtcGetErrorString.restype = c_char_p
    return nvrtc


def _call(function: str, *arguments: object) -> None:
    if code := getattr(_library(), function)(*arguments):
        raise PobiError(f"{function} failed with {_library().nvrtcGetErrorString(code).decode()}")


def _compile(program: c_void_p, options: Sequence[str]) -> None:
    try:
        _call(
            "nvrtcCompileProgram",
            program,
            len(options),
            (c_char_p * len(options))(*map(os.fsencode, options)),
        )
    except PobiError as error:
        log = _result(program, "ProgramLog").decode(errors="replace").rstrip()
        raise PobiError(log or str(error)) from None


def _result(program: c_void_p, kind: str) -> bytes:
    size = c_size_t()
    _call(f"nvrtcGet{kind}Size", program, byref(size))
    text = ctypes.create_string_buffer(size.value)
    _call(f"nvrtcGet{kind}", program, text)
    return text.value


def _lowered(program: c_void_p, name: str) -> str:
    lowered = c_char_p()
    _call("nvrtcGetLoweredName", program, name.encode(), byref(lowered))
    return (lowered.value or b"").decode()
