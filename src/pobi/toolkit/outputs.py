"""What `pobi compile` writes: one output for all the kernels, and each kernel's stages."""

import io
import os
import sys
import zipfile
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

from pobi.errors import PobiError
from pobi.targets.cpu.options import CpuOptions
from pobi.toolkit.kernels import FRONT_END_STAGE, Compilation, Kernel, compile_for_cpu

STANDARD_OUTPUT = Path("-")


class Form(StrEnum):
    IMAGE = "image"
    IR = "ir"
    LLVM = "llvm"
    ASSEMBLY = "assembly"


_STAGE_OF_FORM = {Form.IR: FRONT_END_STAGE, Form.LLVM: "llvm-optimised", Form.ASSEMBLY: "assembly"}
_FORM_OF_SUFFIX = {".ir": Form.IR, ".ll": Form.LLVM, ".s": Form.ASSEMBLY}
_SUFFIX_OF_STAGE = {"llvm": ".ll", "llvm-optimised": ".ll", "assembly": ".s"}


def usual_form(output: Path | None) -> Form:
    """What an output of this name is expected to hold."""
    if output == STANDARD_OUTPUT:
        return Form.ASSEMBLY
    return _FORM_OF_SUFFIX.get(output.suffix if output else "", Form.IMAGE)


class Build:
    """Compiles kernels of `source` one by one. `output` is not touched until `finish`."""

    def __init__(self, source: Path, output: Path | None, form: Form, dump_folder: Path | None) -> None:
        self._source = source
        self._output = output
        self._form = form
        self._dump_folder = dump_folder
        self._results: dict[str, bytes] = {}
        if output is not None and output != STANDARD_OUTPUT:
            self._check_output(output)

    def add(self, kernel: Kernel, options: CpuOptions) -> Compilation:
        stages: list[tuple[str, str]] = []
        wants_stages = self._dump_folder is not None or self._form is not Form.IMAGE
        compilation = compile_for_cpu(
            kernel, options, self._recorder(kernel, stages) if wants_stages else None
        )
        if self._form is Form.IMAGE:
            self._results[kernel.label] = compilation.image
        else:
            self._results[kernel.label] = dict(stages)[_STAGE_OF_FORM[self._form]].encode()
        return compilation

    def finish(self) -> None:
        if self._output is None:
            return
        contents = self._archive() if self._form is Form.IMAGE else b"\n".join(self._results.values())
        if self._output == STANDARD_OUTPUT:
            sys.stdout.buffer.write(contents)
        else:
            self._write(self._output, contents)

    def _recorder(self, kernel: Kernel, stages: list[tuple[str, str]]) -> Callable[[str, str], None]:
        def record(stage: str, text: str) -> None:
            if self._dump_folder is not None:
                name = f"{len(stages):02}-{stage}{_SUFFIX_OF_STAGE.get(stage, '.ir')}"
                self._write(self._dump_folder / kernel.label / name, text.encode(), make_folder=True)
            stages.append((stage, text))

        return record

    def _archive(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for label, image in self._results.items():
                archive.writestr(zipfile.ZipInfo(f"{label}.bin"), image)  # undated, so builds repeat exactly
        return buffer.getvalue()

    def _check_output(self, path: Path) -> None:
        self._refuse_source(path)
        if os.path.isdir(path):
            raise PobiError(f"{path} is a folder. Name a file for the output.")
        if not os.path.isdir(path.parent):
            raise PobiError(f"cannot write {path}: there is no folder {path.parent}.")

    def _refuse_source(self, path: Path) -> None:
        if os.path.exists(path) and os.path.exists(self._source) and path.samefile(self._source):
            raise PobiError(f"{path} is the input file. Choose another name for the output.")

    def _write(self, path: Path, contents: bytes, make_folder: bool = False) -> None:
        self._refuse_source(path)
        try:
            if make_folder:
                path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists() and not path.is_file():  # /dev/null, or a pipe
                path.write_bytes(contents)
            else:
                _replace_file(path.resolve(), contents)
        except OSError as error:
            raise PobiError(f"cannot write {path}: {error.strerror}.") from None


def _replace_file(path: Path, contents: bytes) -> None:
    """A full disk leaves the old file as it was."""
    temporary = path.with_name(f".pobi-{os.getpid()}.tmp")
    try:
        temporary.write_bytes(contents)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
