"""The clang in the `ziglang` wheel: where it is, its command lines, and CUDA C++ to PTX.

A pass has two steps, source to LLVM IR and IR to code, so that the IR can be given what clang's CUDA lacks
(see `device_ir` and `host_ir`).
"""

import functools
import importlib.util
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pobi.errors import PobiError
from pobi.home import home
from pobi.toolkit import device_ir, dialect

CUDA_VERSION = (13, 0, 0)
DEFAULT_ARCHITECTURE = "sm_75"  # as in nvcc 13
ARCHITECTURES = (50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121)

_MOST_REPAIRS = 100  # rounds; each mends one wide file, or the first twenty errors
_PTX_FEATURE = "+ptx90"
_TARGET = "--target=x86_64-linux-gnu"
_NO_TOOLKIT = ("-nogpuinc", "-nogpulib", "--cuda-path=/nonexistent")
_ARCHITECTURE = re.compile(r"(?:sm|compute|lto)_(\d{2,3})([af]?)")
_WIDE_FILE = re.compile(r"UTF-(16|32) \([LB]E\) byte order mark detected in '(.*)', but")

# nvcc and g++ accept all this, which clang refuses or warns about by default.
_LENIENCE = (
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-error=return-mismatch",
    "-Wno-dynamic-exception-spec",
    "-Wno-reserved-user-defined-literal",
    "-Wno-missing-template-arg-list-after-template-kw",
    "-Wno-invalid-constexpr",
    "-Wno-invalid-source-encoding",
    "-Wno-vla-cxx-extension",
    "-Wno-implicit-const-int-float-conversion",
    "-Wno-pass-failed",
    "-Wno-cuda-compat",
    "-Wno-unknown-cuda-version",
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
    "-Qunused-arguments",
)

# CUDA code does these things and nvcc lets it, whereas clang would take them for dead code: shuffling a
# variable that only the source lane has set, leaving out a `return`, and reading floats as a float4.
_NO_EXPLOITS = ("-Xclang", "-no-enable-noundef-analysis", "-fno-strict-return", "-fno-strict-aliasing")
# A GPU saturates a float that is too large for an integer.
_SATURATING_CASTS = "-fno-strict-float-cast-overflow"
# Host code overflows an int in random number generators and checksums, which g++ seldom exploits.
_WRAPPING_INTEGERS = "-fwrapv"


class CompileError(PobiError):
    """The source is at fault. `log` has the compiler's messages, which name files and lines."""

    def __init__(self, log: str) -> None:
        super().__init__(log.rstrip())
        self.log = log


@dataclass(frozen=True)
class Options:
    architecture: str = DEFAULT_ARCHITECTURE  # as `architecture_named` returns it
    standard: str = "gnu++17"
    arguments: tuple[str, ...] = ()  # clang's own, for both passes: -I, -D, -U, -include, -w...
    debug: bool = False  # device code is not optimised
    line_info: bool = False
    relocatable: bool = False
    fast_math: bool = False  # the fast math functions alone; --use_fast_math also implies the next three
    flush_denormals: bool = False
    precise_division: bool = True
    precise_square_root: bool = True
    fuse_multiply_add: bool = True
    per_thread_stream: bool = False
    run_time: bool = False  # NVRTC's dialect, which has no standard headers
    host_compiler: str = "g++"  # whose C++ library is used


@dataclass(frozen=True)
class Output:
    text: str
    log: str  # warnings


def architecture_named(name: str) -> str:
    """clang's name for an architecture that nvcc's options name. Obsolete ones become the oldest we have."""
    match = _ARCHITECTURE.fullmatch(name)
    if match and int(match[1]) < ARCHITECTURES[0]:
        return f"sm_{ARCHITECTURES[0]}"
    if match:
        number, suffix = int(match[1]), match[2]
        if number in ARCHITECTURES and number >= {"": 0, "a": 90, "f": 100}[suffix]:
            return f"sm_{number}{suffix}"
    raise PobiError(f"there is no architecture {name!r}. `pobi nvcc --list-gpu-arch` lists them.")


def architecture_number(architecture: str) -> int:
    return int(architecture.removeprefix("sm_").rstrip("af"))


def compile_to_ptx(source: Path | str, options: Options, name: str = "kernel.cu") -> Output:
    """Compile a file, or source text that messages will call `name`. Raises CompileError."""
    ir = compile_to_device_ir(source, options, name)
    ptx = generate_ptx(ir.text, options)
    return Output(ptx.text, ir.log + ptx.log)


def compile_to_device_ir(source: Path | str, options: Options, name: str = "kernel.cu") -> Output:
    command = [*device_command(options), *to_device_ir(options)]
    if isinstance(source, Path):
        return run([*command, file_argument(source)])
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
    return run([*command, "-"], f'#line 1 "{escaped}"\n' + source.removeprefix("\ufeff"))


def to_device_ir(options: Options) -> list[str]:
    """The action that ends the device pass's first step."""
    # A debug build has its forced inlining done here, and must not keep the back end from its work.
    return [
        "-S",
        "-emit-llvm",
        "-Xclang",
        "-disable-O0-optnone" if options.debug else "-disable-llvm-passes",
        "-o",
        "-",
    ]


def generate_ptx(ir: str, options: Options) -> Output:
    command = [*executable(), "--target=nvptx64-nvidia-cuda", f"-march={options.architecture}", *_NO_TOOLKIT]
    command += ["-Xclang", "-target-feature", "-Xclang", _PTX_FEATURE, *_device_code_arguments(options)]
    # The CPU target makes its vectors out of threads, and wants each thread's code scalar.
    command += ["-fno-vectorize", "-fno-slp-vectorize", "-fno-verbose-asm", *_LENIENCE]
    if options.debug:  # the back end alone, which puts local variables in registers as nvcc's does
        command += ["-O1", "-Xclang", "-disable-llvm-passes"]
    if not options.precise_division:
        command += ["-mllvm", "-nvptx-prec-divf32=1"]
    if not options.precise_square_root:
        command += ["-mllvm", "-nvptx-prec-sqrtf32=0"]
    prepared = device_ir.prepare(ir, options.relocatable)
    return run([*command, "-S", "-x", "ir", "-", "-o", "-"], prepared)


def device_command(options: Options) -> list[str]:
    """The device pass, still without an action, an input or an output."""
    command = [
        *_front_end(options),
        "--cuda-device-only",
        _SATURATING_CASTS,
        *_device_code_arguments(options),
    ]
    if options.flush_denormals:
        command.append("-fgpu-flush-denormals-to-zero")
    # Kernels read memory through whatever type is widest, as in *(float4*)halves.
    return [*command, "-fno-strict-aliasing", "-fno-math-errno"]


def host_command(options: Options) -> list[str]:
    """The host pass, likewise."""
    return [*_front_end(options), "--cuda-host-only", "-fPIC", _WRAPPING_INTEGERS]


def object_command() -> list[str]:
    """Compiles the host's IR, from standard input."""
    return [*executable(), _TARGET, *_LENIENCE, "-fPIC", "-c", "-x", "ir", "-"]


def _device_code_arguments(options: Options) -> list[str]:
    arguments = ["-O0" if options.debug else "-O3"]
    arguments.append(f"-ffp-contract={'fast' if options.fuse_multiply_add else 'off'}")
    if options.debug or options.line_info:
        arguments.append("-gline-directives-only")
    return arguments


def _front_end(options: Options) -> list[str]:
    command = [*executable(), _TARGET, "-resource-dir", str(_package_folder("ziglang") / "lib"), *_NO_TOOLKIT]
    command += ["-x", "cuda", f"-std={options.standard}", "--no-offload-new-driver"]
    command += [f"--cuda-gpu-arch={options.architecture}", f"--cuda-feature={_PTX_FEATURE}"]
    # Without a version, <<<>>> would call the launch functions of CUDA 9.
    command += ["-Xclang", "-target-sdk-version=12.8", "-fno-crash-diagnostics", *_LENIENCE, *_NO_EXPLOITS]
    if options.relocatable:
        command.append("-fgpu-rdc")
    if options.per_thread_stream:
        command += ["-Xclang", "-fgpu-default-stream=per-thread"]  # the driver passes it on only for HIP
    command += [f"-D{macro}" for macro in _macros(options)]
    return [*command, *_header_arguments(options)]


def version_macros() -> list[str]:
    parts = zip(("MAJOR", "MINOR", "BUILD"), CUDA_VERSION, strict=True)
    return [f"__CUDACC_VER_{part}__={number}" for part, number in parts]


def _macros(options: Options) -> list[str]:
    conditional = {
        "__NVCC__": not options.run_time,
        "__CUDACC_RTC__": options.run_time,
        "__CUDACC_RDC__": options.relocatable,
        "CCCL_DISABLE_CDP": options.relocatable,  # or else CUB would launch kernels from device code
        "__CUDACC_DEBUG__": options.debug,
        "__POBI_FAST_MATH__": options.fast_math,
        "__POBI_FTZ__": options.flush_denormals,
    }
    architectures = f"__CUDA_ARCH_LIST__={architecture_number(options.architecture) * 10}"
    chosen = [macro for macro, is_defined in conditional.items() if is_defined]
    return ["__CUDACC__", "__POBI__", architectures, *version_macros(), *chosen]


def _header_arguments(options: Options) -> list[str]:
    include = home() / "include"
    if not (include / "cuda_runtime.h").is_file():
        remedy = "correct or unset POBI_HOME" if os.environ.get("POBI_HOME") else "install pobi again"
        raise PobiError(f"{include / 'cuda_runtime.h'} is missing; {remedy}")
    if options.run_time:
        arguments = ["-nostdinc"]
    else:
        arguments = [f"-I{include / 'pobi' / 'overrides'}", "-isystem", str(include / "pobi" / "wrappers")]
        if folder := gcc_folder(options.host_compiler):
            # It has the headers that clang lacks, such as omp.h and quadmath.h.
            arguments += [f"--gcc-install-dir={folder}", "-idirafter", str(folder / "include")]
    # The user's forced includes come after ours, and their folders before.
    arguments += ["-include", "cuda_runtime.h"]
    if options.relocatable and not options.run_time:
        arguments += ["-include", "pobi/device_launch.h"]
    arguments += options.arguments
    for folder in include_folders():
        arguments += ["-isystem", str(folder)]
    return arguments


def include_folders() -> list[Path]:
    """pobi's headers, then Thrust, CUB and libcu++."""
    return [home() / "include", _package_folder("cuda", "cccl", "headers", "include")]


def executable() -> list[str]:
    return [str(_package_folder("ziglang") / "zig"), "clang"]


@functools.cache
def _package_folder(package: str, *parts: str) -> Path:
    """Found without importing the package, which for CCCL would be slow."""
    specification = importlib.util.find_spec(package)
    for location in (specification and specification.submodule_search_locations) or ():
        if (folder := Path(location, *parts)).is_dir():
            return folder
    distribution = "cuda-cccl" if package == "cuda" else package
    raise PobiError(f"the {distribution} package is missing. Install pobi again, with its dependencies.")


@functools.cache
def gcc_folder(host_compiler: str) -> Path | None:
    """The GCC that the host compiler uses. clang would take the newest, which may have no C++ library."""
    try:
        answer = subprocess.run([host_compiler, "-print-file-name=crtbegin.o"], capture_output=True).stdout
    except OSError:
        return None
    path = Path(os.fsdecode(answer.strip()))
    return path.parent if path.is_absolute() else None


def file_argument(path: Path) -> str:
    """A path that a compiler cannot take for an option."""
    return f"./{path}" if str(path).startswith(("-", "@")) else str(path)


def run(command: Sequence[str], standard_input: str = "") -> Output:
    """Run clang, and again on edited copies while it objects to a file's encoding or to nvcc's dialect."""
    if "-w" in command:  # it would hide the warning that calls for a repair
        quiet = [*(word for word in command if word != "-w"), "-Wno-everything", "-Wno-error"]
        return Output(run([*quiet, dialect.WIDE_SHIFT_WARNING], standard_input).text, "")
    edited: dict[str, str] = {}  # each file's bytes, as Latin-1
    for _ in range(_MOST_REPAIRS):
        try:
            return _run_mending_shifts(command, standard_input, edited)
        except CompileError as error:
            before = (dict(edited), standard_input)
            if wide := _WIDE_FILE.search(error.log):
                text = Path(wide[2]).read_bytes().decode(f"utf-{wide[1]}", errors="replace")
                edited[wide[2]] = text.encode().decode("latin-1")
            else:
                standard_input = dialect.repair(error.log, edited, standard_input)
            if (edited, standard_input) == before:
                raise
    return _run_on_copies(command, standard_input, edited)


def _run_mending_shifts(command: Sequence[str], standard_input: str, edited: dict[str, str]) -> Output:
    """The warning stays, as it does with nvcc, and the code comes from a second run."""
    output = _run_on_copies(command, standard_input, edited)
    if dialect.WIDE_SHIFT_WARNING not in output.log:
        return output
    respelled = dict(edited)
    standard_input = dialect.repair(output.log, respelled, standard_input)
    try:
        return Output(_run_on_copies(command, standard_input, respelled).text, output.log)
    except CompileError:  # the shift is in a macro that an #if uses too
        return output


def _run_on_copies(command: Sequence[str], standard_input: str, edited: dict[str, str]) -> Output:
    if not edited:
        return _run_once(command, standard_input)
    with tempfile.TemporaryDirectory(prefix="pobi-") as folder:
        remapping = []
        for number, (name, text) in enumerate(edited.items()):
            copy = Path(folder, str(number))
            copy.write_bytes(text.encode("latin-1"))
            remapping += ["-Xclang", "-remap-file", "-Xclang", f"{name};{copy}"]
        return _run_once([*command, *remapping], standard_input)


def _run_once(command: Sequence[str], standard_input: str) -> Output:
    try:
        result = subprocess.run(command, input=_encode(standard_input), capture_output=True)
    except OSError as error:
        raise PobiError(f"cannot run {command[0]}: {error.strerror}. Install pobi again.") from None
    log = re.sub(r"(?m)^zig: ", "clang: ", _decode(result.stderr))
    log = re.sub(r"(?m)^\d+ (warning|error).* generated.*\.\n", "", log)
    if result.returncode < 0:
        raise CompileError(f"{log}clang: error: stopped by signal {-result.returncode}\n")
    if result.returncode:
        raise CompileError(log)
    return Output(_decode(result.stdout), log)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
