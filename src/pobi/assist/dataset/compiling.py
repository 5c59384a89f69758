"""Compiles many small kernels. Most of that would be reading the same headers, so those are precompiled."""

import re
from dataclasses import replace
from pathlib import Path

from pobi.port.mlx.compiling import Compiled
from pobi.port.tokens import COMMENT
from pobi.toolkit import clang

CAPABILITY = 80

_PLAIN = clang.Options(f"sm_{CAPABILITY}")
# By the options of `pobi nvcc` that stand for each. The first gives the original.
OPTIONS = {
    "-arch=sm_80": _PLAIN,
    "-arch=sm_80 -G": replace(_PLAIN, debug=True),
    "-arch=sm_80 -fmad=false": replace(_PLAIN, fuse_multiply_add=False),
    "-arch=sm_80 --use_fast_math": replace(
        _PLAIN, fast_math=True, flush_denormals=True, precise_division=False, precise_square_root=False
    ),
}

_LEADING_INCLUDES = re.compile(r"(?:\s*#[ \t]*include[ \t]*<[^>\n]+>)*")
# Comments, and what only a debugger reads. That would also name the machine's folders.
_NOISE = re.compile(r"(?m)//.*|^[ \t]*(?:\.loc\b.*|\.file\b.*|\.section\b.*\}|\$L__(?:tmp|func_\w+?)\d+:)$")


def leading_includes(source: str) -> str:
    match = _LEADING_INCLUDES.match(COMMENT.sub("", source))
    return match[0].strip() if match else ""


class Compiler:
    """Its methods raise clang.CompileError."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._headers: dict[tuple[str, clang.Options], tuple[str, ...]] = {}
        self._files = 0

    def to_ptx(self, source: str, options: clang.Options = _PLAIN) -> str:
        text = clang.compile_to_ptx(source, replace(options, arguments=self._flags(source, options))).text
        lines = (" ".join(line.split()) for line in _NOISE.sub("", text).splitlines())
        return "".join(f"{line}\n" for line in lines if line)

    def analysed(self, source: str) -> Compiled:
        """With the declarations of its kernels, and as the port to MLX wants it."""
        path = self.file_with(source)
        try:
            return Compiled(path, self._flags(source, clang.Options()))
        except clang.CompileError:  # it may need a newer architecture than the precompiled headers have
            return Compiled(path, ())

    def file_with(self, source: str) -> Path:
        """In a folder of its own."""
        self._files += 1
        path = self._folder / str(self._files) / "kernel.cu"
        path.parent.mkdir()
        path.write_text(source, encoding="utf-8")
        return path

    def _flags(self, source: str, options: clang.Options) -> tuple[str, ...]:
        key = leading_includes(source), options
        if key not in self._headers:
            path = self.file_with(f"{key[0]}\n")
            output = str(path.with_suffix(".pch"))
            action = ["-S", "-Xclang", "-emit-pch", "-Xclang", "-fpch-instantiate-templates", "-o", output]
            clang.run([*clang.device_command(options), *action, str(path)])
            self._headers[key] = "-Xclang", "-include-pch", "-Xclang", output
        return self._headers[key]
