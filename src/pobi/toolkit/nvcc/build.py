"""Makes the product that a request asks for."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pobi.errors import PobiError
from pobi.home import home
from pobi.toolkit import clang
from pobi.toolkit.nvcc import dependencies
from pobi.toolkit.nvcc.cuda_file import CudaFile, fatbin
from pobi.toolkit.nvcc.queries import library_folder_argument
from pobi.toolkit.nvcc.request import Input, Language, Product, Request
from pobi.toolkit.nvcc.workspace import Workspace

_TEXT_PRODUCTS = (Product.DEPENDENCIES, Product.PREPROCESSED)
_DEVICE_PRODUCTS = (Product.PTX, Product.CUBIN, Product.FATBIN)
_RUNTIMES = {"static": ["-lcudart_static"], "shared": ["-lcudart"], "none": []}


def build(request: Request) -> list[str]:
    """Returns the files that the compiles read."""
    line = request.line
    keep_in = Path(line.last("keep-dir", ".")) if line.has("keep", "save-temps") else None
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        builder = _Builder(request, Workspace(Path(folder), keep_in, line.has("verbose"), line.has("dryrun")))
        builder.make_product()
    return builder.files_read


def run_program(request: Request) -> int:
    """What --run does after the link. Returns the exit status, as a shell gives it."""
    command = [str(output_path(request, "a.out").absolute()), *request.line.values("run-args")]
    status = subprocess.run(command).returncode
    return status if status >= 0 else 128 - status


def output_path(request: Request, default_name: str) -> Path:
    path = Path(request.line.last("output-directory"), request.line.last("output-file", default_name))
    if path.is_dir():
        raise PobiError(f"cannot write {path}: it is a folder.")
    if path.is_file() and any(path.samefile(each.path) for each in request.inputs):
        raise PobiError(f"the output would overwrite the input {path}. Give -o another name.")
    return path


class _Builder:
    def __init__(self, request: Request, workspace: Workspace) -> None:
        self.files_read: list[str] = []
        self._request = request
        self._line = request.line
        self._workspace = workspace

    def make_product(self) -> None:
        product = self._request.product
        if product in _TEXT_PRODUCTS:
            self._write_text()
        elif product in _DEVICE_PRODUCTS and self._line.has("device-link"):
            self._link_image(output_path(self._request, f"a_dlink{product.value}"))
        elif product in (*_DEVICE_PRODUCTS, Product.OBJECT, Product.HOST_SOURCE):
            self._compile_each()
        elif product is Product.DEVICE_LINK:
            self._link_device_code(output_path(self._request, "a_dlink.o"))
        elif product is Product.ARCHIVE:
            self._archive(output_path(self._request, "a.a"))
        else:
            self._link(output_path(self._request, "a.out"))

    def _sources(self, *languages: Language) -> list[Input]:
        sources = [each for each in self._request.inputs if each.language in languages]
        if not sources:
            kind = "source" if Language.CXX in languages else "CUDA source"
            raise PobiError(f"{self._request.inputs[0].path} is not {kind}. If it is, add `-x cu`.")
        return sources

    def _write_text(self) -> None:
        wants_rules = self._request.product is Product.DEPENDENCIES
        output = output_path(self._request, "") if self._line.has("output-file") else None
        texts = []
        for source in self._sources(Language.CUDA, Language.CXX, Language.C):
            target = Path(self._line.last("output-directory"), f"{source.path.stem}.o")
            text, files = self._preprocess(source, target)
            texts.append(self._rule(target, files) if wants_rules else text)
        if wants_rules and self._line.has("dependency-output"):
            output = Path(self._line.last("dependency-output"))
        self._workspace.write(output, b"".join(texts))

    def _preprocess(self, source: Input, target: Path) -> tuple[bytes, list[str]]:
        if source.language is not Language.CUDA:
            return self._run_host_compiler(source, "-E")
        file = CudaFile(source.path, self._request, self._workspace, target)
        return file.preprocess().encode(errors="surrogateescape"), file.files_read()

    def _compile_each(self) -> None:
        product = self._request.product
        others = {Product.OBJECT: (Language.CXX, Language.C), Product.HOST_SOURCE: ()}
        sources = self._sources(Language.CUDA, *others.get(product, (Language.PTX,)))
        if len(sources) > 1 and self._line.has("output-file"):
            raise PobiError("-o names one file, but each input has its own output. Use -odir for a folder.")
        for source in sources:
            output = output_path(self._request, source.path.stem + product.value)
            if product is Product.OBJECT:
                files = self._compile(source, output, output)
            elif product is Product.HOST_SOURCE:
                files = self._write_host_source(source, output)
            else:
                files = self._write_device_code(source, output)
            self._record(output, files)

    def _compile(self, source: Input, object_file: Path, final_output: Path) -> list[str]:
        if source.language is not Language.CUDA:
            return self._run_host_compiler(source, "-c", "-o", clang.file_argument(object_file))[1]
        file = CudaFile(source.path, self._request, self._workspace, final_output)
        with self._workspace.replacing(object_file) as temporary:
            file.write_object(temporary)
        return file.files_read()

    def _run_host_compiler(self, source: Input, *action: str) -> tuple[bytes, list[str]]:
        rule = self._workspace.path("rule.d")
        rule.touch()
        command = [self._request.host_compiler, *self._request.host_source_arguments(source.language)]
        command += [
            "-MMD" if self._request.omits_system_headers else "-MD",
            "-MT",
            "target",
            "-MF",
            str(rule),
        ]
        text = self._workspace.run([*command, clang.file_argument(source.path), *action])
        return text, dependencies.read_rule(os.fsdecode(rule.read_bytes()))

    def _write_host_source(self, source: Input, output: Path) -> list[str]:
        file = CudaFile(source.path, self._request, self._workspace, output)
        self._workspace.write(output, file.host_source().encode(errors="surrogateescape"))
        return file.files_read()

    def _write_device_code(self, source: Input, output: Path) -> list[str]:
        if source.language is Language.PTX:
            ptx, files = source.path.read_text("utf-8-sig", "surrogateescape"), [str(source.path)]
            target = re.search(r"(?m)^\s*\.target\s+(sm_\w+)", ptx)
            architecture = clang.architecture_named(target[1]) if target else clang.DEFAULT_ARCHITECTURE
        else:
            file = CudaFile(source.path, self._request, self._workspace, output)
            ptx, files, architecture = file.ptx(), file.files_read(), self._request.cuda_options.architecture
        is_text = self._request.product is Product.PTX
        contents = ptx.encode(errors="surrogateescape") if is_text else fatbin(ptx, architecture)
        self._workspace.write(output, contents)
        return files

    def _record(self, output: Path, files: Sequence[str]) -> None:
        """Note what `output` was made from, and write that for make if -MD or -MMD asks."""
        self.files_read += files
        if self._line.has(
            "generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile"
        ):
            path = Path(self._line.last("dependency-output") or output.with_suffix(".d"))
            self._workspace.write(path, self._rule(output, files))

    def _rule(self, output: Path, files: Sequence[str]) -> bytes:
        target = self._line.last("dependency-target-name", dependencies.escape(str(output)))
        return os.fsencode(
            dependencies.write_rule(target, files, self._line.has("generate-dependency-targets"))
        )

    def _objects(self, output: Path) -> list[Path]:
        """An object or library for each input, in order."""
        objects, files = [], []
        for source in self._request.inputs:
            if source.language is Language.PTX:
                raise PobiError(f"{source.path} cannot be linked. Load it with cuModuleLoad, or add -fatbin.")
            if source.language is Language.BINARY:
                objects.append(source.path)
            else:
                objects.append(self._workspace.path(f"{source.path.stem}.o"))
                files.append(self._compile(source, objects[-1], output))
        if files:
            self._record(output, dependencies.union(files))
        return objects

    def _link_device_code(self, output: Path) -> None:
        """The host's link does this work (see `host_ir`), so the object holds only the sources named here."""
        if any(each.language is Language.CUDA for each in self._request.inputs):
            pairs = zip(self._request.inputs, self._objects(output), strict=True)
            objects = [str(path) for each, path in pairs if each.language is Language.CUDA]
            command = [self._request.host_compiler, "-r", "-nostdlib", *objects]
        else:
            command = [self._request.host_compiler, "-c", "-x", "c++", os.devnull]
        with self._workspace.replacing(output) as temporary:
            self._workspace.run([*command, "-o", clang.file_argument(temporary)])

    def _link_image(self, output: Path) -> None:
        from pobi.containers import bundle, find_ptx

        images = []
        for source in self._request.inputs:
            if source.language is Language.CUDA:
                images.append(CudaFile(source.path, self._request, self._workspace, output).ptx().encode())
            else:
                images += [text for module in find_ptx(source.path) for text in module.sources()]
        self._workspace.write(output, bundle.write_images(images))

    def _archive(self, output: Path) -> None:
        members = map(clang.file_argument, self._objects(output))
        archiver = [self._line.last("archiver-binary", "ar"), "qcs", *self._line.values("archive-options")]
        with self._workspace.replacing(output) as temporary:
            self._workspace.run([*archiver, clang.file_argument(temporary), *members])

    def _link(self, output: Path) -> None:
        command = [self._request.host_compiler, library_folder_argument()]
        operands = self._request.link_arguments(self._objects(output))
        if self._line.has("relocatable-link"):
            command += ["-r", "-nostdlib", *operands]
        else:
            command += ["-shared"] if self._line.has("shared") else []
            command += [*_as_group(operands), *_RUNTIMES[self._line.choice("cudart", [*_RUNTIMES], "static")]]
            # The run path serves a program that opens a library by name. -lstdc++ is for -ccbin gcc.
            command += [
                "-Xlinker",
                f"-rpath={home() / 'lib64'}",
                "-lstdc++",
                "-lm",
                "-lrt",
                "-lpthread",
                "-ldl",
            ]
        with self._workspace.replacing(output) as temporary:
            sys.stdout.buffer.write(self._workspace.run([*command, "-o", clang.file_argument(temporary)]))


def _as_group(operands: list[str]) -> list[str]:
    """With nvcc a library may be named before the files that need it."""
    if any("--start-group" in word for word in operands):  # some linkers cannot nest them
        return operands
    return ["-Wl,--start-group", *operands, "-Wl,--end-group"]
