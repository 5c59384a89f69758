"""What `pobi compile` writes: one output for all the kernels, and each kernel's stages."""

import io
import zipfile
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

from pobi.errors import PobiError
from pobi.files import STANDARD_OUTPUT, check_output, write_output
from pobi.targets.choice import is_opencl
from pobi.targets.cpu.options import CpuOptions
from pobi.toolkit.kernels import FRONT_END_STAGE, Compilation, GpuSettings, Kernel, compile_kernel


class Form(StrEnum):
    IMAGE = "image"
    IR = "ir"
    LLVM = "llvm"
    ASSEMBLY = "assembly"
    OPENCL = "opencl"
    CODE_OBJECT = "code-object"


_STAGE_OF_FORM = {Form.IR: FRONT_END_STAGE, Form.LLVM: "llvm-optimised", Form.ASSEMBLY: "assembly"}
_FORM_OF_SUFFIX = {
    ".ir": Form.IR,
    ".ll": Form.LLVM,
    ".s": Form.ASSEMBLY,
    ".cl": Form.OPENCL,
    ".hsaco": Form.CODE_OBJECT,
    ".co": Form.CODE_OBJECT,
}
_SUFFIX_OF_STAGE = {
    "llvm": ".ll",
    "llvm-optimised": ".ll",
    "assembly": ".s",
    "opencl": ".cl",
    "sass": ".sass",
}


def choose_form(asked: Form | None, output: Path | None, target: str) -> Form:
    """Unless a form is `asked` for, it is what an output of this name is expected to hold."""
    forms = _forms_of(target)
    usual = forms[-1] if output == STANDARD_OUTPUT else _FORM_OF_SUFFIX.get(output.suffix if output else "")
    form = asked or usual or Form.IMAGE
    if form not in forms:
        raise PobiError(f"the target {target} has no {form} form. Give --emit one of {', '.join(forms)}.")
    return form


def _forms_of(target: str) -> list[Form]:
    """The last is the one to read."""
    if is_opencl(target):
        return [Form.IMAGE, Form.IR, Form.OPENCL]
    code_object = [] if target.startswith("cpu") else [Form.CODE_OBJECT]
    return [Form.IMAGE, *code_object, Form.IR, Form.LLVM, Form.ASSEMBLY]


class Build:
    """Compiles kernels of `source` one by one. `output` is not touched until `finish`."""

    def __init__(self, source: Path, output: Path | None, form: Form, dump_folder: Path | None) -> None:
        self._source = source
        self._output = output
        self._form = form
        self._dump_folder = dump_folder
        self._results: dict[str, bytes] = {}
        if output is not None:
            check_output(output, source)

    def check_count(self, count: int) -> None:
        if self._form is Form.CODE_OBJECT and count > 1:
            raise PobiError(
                f"a code object holds one kernel, and there are {count}. Choose one with --kernel, or name "
                "the output OUT.zip to get them all."
            )

    def add(self, kernel: Kernel, settings: CpuOptions | GpuSettings) -> Compilation:
        stages: list[tuple[str, str]] = []
        stage = _STAGE_OF_FORM.get(self._form)
        wants_stages = self._dump_folder is not None or stage is not None
        compilation = compile_kernel(
            kernel, settings, self._recorder(kernel, stages) if wants_stages else None
        )
        name = kernel.label + compilation.suffix
        self._results[name] = dict(stages)[stage].encode() if stage else compilation.image
        return compilation

    def finish(self) -> None:
        if self._output is not None:
            write_output(self._output, self._contents(), self._source)

    def _recorder(self, kernel: Kernel, stages: list[tuple[str, str]]) -> Callable[[str, str], None]:
        def record(stage: str, text: str) -> None:
            if self._dump_folder is not None:
                name = f"{len(stages):02}-{stage}{_SUFFIX_OF_STAGE.get(stage, '.ir')}"
                write_output(
                    self._dump_folder / kernel.label / name, text.encode(), self._source, make_folder=True
                )
            stages.append((stage, text))

        return record

    def _contents(self) -> bytes:
        if self._form is Form.IMAGE:
            return self._archive()
        if self._form is Form.OPENCL and len(self._results) > 1:
            return _choice_of_sources(list(self._results.values()))
        return b"\n".join(self._results.values())

    def _archive(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, image in self._results.items():
                archive.writestr(zipfile.ZipInfo(name), image)  # undated, so builds repeat exactly
        return buffer.getvalue()


def _choice_of_sources(sources: list[bytes]) -> bytes:
    """The sources define the same names, so only one can be built at a time."""
    parts = [b"// Build with -D POBI_KERNEL=N to choose among these kernels. The default is 0.\n"]
    parts += [b"#if POBI_KERNEL == %d\n%b#endif\n" % each for each in enumerate(sources)]
    return b"\n".join(parts)
