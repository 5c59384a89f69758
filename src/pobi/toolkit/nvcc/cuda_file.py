"""Compiles one CUDA source file: the device pass and the host pass side by side, then the object."""

import hashlib
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pobi.containers.fatbin import write_fatbin
from pobi.toolkit import clang, device_runtime, host_ir
from pobi.toolkit.clang import CompileError, Output
from pobi.toolkit.nvcc import dependencies, diagnostics
from pobi.toolkit.nvcc.request import Request
from pobi.toolkit.nvcc.workspace import Workspace, report
from pobi.toolkit.ptx_symbols import Linkage, linked_symbols

_TO_IR = ("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-")
_REFUSED_ARGUMENT = re.compile(
    r"(?m)^(?:clang: )?error: (?:unknown argument:?|unsupported option|unsupported argument '.*' to option|"
    r"invalid value '.*' in) '(.*?)'"
)
# The host's options that change what the source means, which the device pass must therefore share.
_SHARED_WITH_DEVICE = re.compile(
    r"-([DUI]|isystem|iquote|idirafter|include|std=|W(?![lap],)|w$|pthread$|-sysroot=|ftemplate-|fconstexpr-"
    r"|f(no-)?((un)?signed-char|short-enums|short-wchar|ms-extensions|rtti|char8_t|pack-struct))"
)
_TAKES_NEXT_WORD = ("-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include")
# clang would take these, and leave something that GCC's linker and libraries cannot use.
_NOT_FOR_CLANG = re.compile(r"-f(openmp|lto|fat-lto|profile-|test-coverage)|--coverage$")
_LAMBDA_KERNEL_NAME = re.compile(r'(?m)^@\d+ = private .* c"(_Z\w*Ul\w*E\d*_\w*)\\00"')
_ENTRY = re.compile(r"\.entry\s+([\w$]+)")


class CudaFile:
    def __init__(self, source: Path, request: Request, workspace: Workspace, output: Path) -> None:
        """`output` tells this compile from others of the same file."""
        self._source = source
        self._options = request.cuda_options
        self._workspace = workspace
        self._host_arguments = [word for word in request.host_arguments if not _NOT_FOR_CLANG.match(word)]
        self._uses_openmp = "-fopenmp" in request.host_arguments
        identity = os.fsencode(f"{source.absolute()}\0{output.absolute()}")
        self._identifier = hashlib.blake2b(identity, digest_size=8).hexdigest()
        self._dependency_flag = "-MMD" if request.omits_system_headers else "-MD"
        self._rule_files: list[Path] = []

    def files_read(self) -> list[str]:
        texts = [os.fsdecode(path.read_bytes()) for path in self._rule_files if path.exists()]
        return dependencies.union(map(dependencies.read_rule, texts))

    def preprocess(self) -> str:
        """The text that the device pass sees, as with nvcc."""
        device, host = self._device_command("-E"), self._host_command("-E")
        return _side_by_side(lambda: self._run(device), lambda: self._run(host))[0]

    def ptx(self) -> str:
        command = self._device_command(*clang.to_device_ir(self._options))
        return _side_by_side(lambda: self._device_pass(command))[0]

    def write_object(self, output: Path) -> None:
        self._generate_host_code("-o", clang.file_argument(output))

    def host_source(self) -> str:
        """C++ that a host compiler turns into the object. clang has no such stage, so it wraps assembly."""
        self._host_arguments.append("-g0")  # it would clash with the host compiler's debug information
        assembly = self._generate_host_code("-S", "-fno-addrsig", "-fno-verbose-asm", "-o", "-")
        lines = [*assembly.split("\n"), ".text"]  # the section that the host compiler takes itself to be in
        escaped = (re.sub(r'[\\"?]', r"\\\g<0>", line) for line in lines)
        return "asm(\n" + "".join(f'"{line}\\n"\n' for line in escaped) + ");\n"

    def _generate_host_code(self, *action: str) -> str:
        stand_in = self._workspace.path("stand-in.fatbin")
        stand_in.write_bytes(b"fatbin")
        device = self._device_command(*clang.to_device_ir(self._options))
        host = self._host_command("-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(stand_in), *_TO_IR)
        ptx, ir = _side_by_side(lambda: self._device_pass(device), lambda: self._run(host))
        self._check_self_contained(ptx)
        self._check_lambdas_agree(ir, ptx)
        self._warn_about_openmp()
        image = fatbin(ptx, self._options.architecture)
        self._workspace.keep(f"{self._source.stem}.fatbin", image)
        ir = host_ir.prepare(ir, image, ptx, self._options.relocatable)
        output = self._run([*clang.object_command(), *self._host_arguments, "-w", *action], ir)
        report(output.log)
        return output.text

    def _device_command(self, *action: str) -> list[str]:
        shared = []
        for previous, word in zip(["", *self._host_arguments], self._host_arguments, strict=False):
            if previous in _TAKES_NEXT_WORD or _SHARED_WITH_DEVICE.match(word):
                shared.append(word)
        return [*clang.device_command(self._options), *shared, *self._file_arguments(), *action]

    def _host_command(self, *action: str) -> list[str]:
        return [*clang.host_command(self._options), *self._host_arguments, *self._file_arguments(), *action]

    def _file_arguments(self) -> list[str]:
        self._rule_files.append(self._workspace.path("rule.d"))
        rule = [self._dependency_flag, "-MT", "target", "-MF", str(self._rule_files[-1])]
        return [f"-cuid={self._identifier}", *rule, clang.file_argument(self._source)]

    def _device_pass(self, command: list[str]) -> Output:
        ir = self._run(command)
        # CMake learns the default architecture from this line.
        number = clang.architecture_number(self._options.architecture)
        self._workspace.announce([":", "generate", "PTX", "for", "-arch", f"compute_{number}"])
        if self._workspace.dry_run:
            return ir
        try:
            ptx = clang.generate_ptx(ir.text, self._options)
        except CompileError as error:
            raise CompileError(
                f"{ir.log}{self._source}: error: cannot generate device code\n{error.log}"
            ) from None
        self._workspace.keep(f"{self._source.stem}.ptx", ptx.text.encode())
        return Output(ptx.text, ir.log + ptx.log)

    def _run(self, command: list[str], standard_input: str = "") -> Output:
        """Run clang, leaving out the options for GCC that it turns out not to know."""
        self._workspace.announce(command)
        if self._workspace.dry_run:
            return Output("", "")
        try:
            return clang.run(command, standard_input)
        except CompileError as error:
            refused = tuple(_REFUSED_ARGUMENT.findall(error.log))
            unknown = {word for word in self._host_arguments if word in command and word.startswith(refused)}
            if not unknown:
                raise
        # A misspelt option is still an error, in the host compiler's words.
        self._workspace.run([self._options.host_compiler, *unknown, "-fsyntax-only", "-x", "c++", os.devnull])
        self._host_arguments = [word for word in self._host_arguments if word not in unknown]
        return self._run([word for word in command if word not in unknown], standard_input)

    def _check_self_contained(self, ptx: str) -> None:
        missing = [name for name, linkage in linked_symbols(ptx).items() if linkage is Linkage.EXTERN]
        if refusal := device_runtime.refusal(missing):
            raise CompileError(f"{self._source}: error: {refusal}\n")
        # An unoptimised build keeps functions that nothing calls, and what they lack does no harm.
        if missing and not (self._options.relocatable or self._options.debug):
            raise CompileError(
                f"{self._source}: error: device code uses {', '.join(missing)}, which this file does not "
                "define. If another file does, compile both with -rdc=true.\n"
            )

    def _check_lambdas_agree(self, ir: str, ptx: str) -> None:
        """Lambdas are named by their order, so one that only the host sees makes a launch run another."""
        registered = set(_LAMBDA_KERNEL_NAME.findall(ir))
        if registered and (missing := registered - set(_ENTRY.findall(ptx))):
            raise CompileError(
                f"{self._source}: error: the host launches a kernel on a lambda that the device pass did not "
                f"see ({min(missing)}). Move lambdas out of code that depends on __CUDA_ARCH__.\n"
            )

    def _warn_about_openmp(self) -> None:
        if not self._uses_openmp or "-w" in self._options.arguments:
            return
        # The C++ library's parallel mode and Thrust's OpenMP back end have directives that nobody asked for.
        own_files = [
            name for name in self.files_read() if not name.startswith("/usr/") and "cccl" not in name
        ]
        if any(_has_openmp_directive(Path(name)) for name in {str(self._source), *own_files}):
            report(
                f"{self._source}: warning: OpenMP directives in a CUDA file run on one thread. "
                "Move them to a .cpp file to run them in parallel.\n"
            )


def fatbin(ptx: str, architecture: str) -> bytes:
    suffix = architecture[-1] if architecture[-1].isalpha() else ""
    return write_fatbin(ptx.encode(errors="surrogateescape"), clang.architecture_number(architecture), suffix)


def _has_openmp_directive(source: Path) -> bool:
    return re.search(rb"(?m)^\s*#\s*pragma\s+omp\b", source.read_bytes()) is not None


def _side_by_side(*passes: Callable[[], Output]) -> list[str]:
    """Run the passes at once, show each message once, and return their texts."""
    with ThreadPoolExecutor(len(passes)) as pool:
        futures = [pool.submit(each) for each in passes]
    texts, logs = [], []
    for future in futures:
        try:
            texts.append(future.result().text)
            logs.append(future.result().log)
        except CompileError as error:
            logs.append(error.log)
    if len(texts) < len(passes):
        errors = diagnostics.merge(logs)
        raise CompileError(errors + device_runtime.explain(errors))
    report(diagnostics.merge(logs))
    return texts
