"""Find the kernels in a file, choose among them, and compile each while keeping the compiler's stages."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pobi.containers import DeviceCode
from pobi.errors import PobiError
from pobi.front_end import find_readable, open_module
from pobi.ir.interface import KernelInterface
from pobi.ir.printer import print_program
from pobi.ptx import PtxModule
from pobi.sass import SassModule
from pobi.targets.choice import compile_for_gpu, is_opencl
from pobi.targets.cpu.options import CpuOptions
from pobi.targets.gpu.options import GpuOptions

MACHINE_STAGE, FRONT_END_STAGE = "sass", "ptx"

_LONGEST_LABEL = 120  # templates make names far longer than a file's name may be
_MOST_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Kernel:
    name: str
    label: str  # unique in the file, and fit to be a file's name
    module: PtxModule

    @property
    def interface(self) -> KernelInterface:
        return self.module.interfaces[self.name]


@dataclass(frozen=True)
class Compilation:
    image: bytes  # for a GPU, what its driver loads
    suffix: str  # for a file that holds the image
    summary: str


@dataclass(frozen=True)
class GpuSettings:
    target: str
    options: GpuOptions


def find_kernels(path: Path, capability: int) -> list[Kernel]:
    kernels = []
    for found in kernels_in(find_readable(path), capability):
        if isinstance(found, PobiError):
            raise found
        kernels += found
    if not kernels:
        raise PobiError(f"{path} has no kernels.")
    return kernels


def kernels_in(codes: Sequence[DeviceCode], capability: int) -> Iterator[list[Kernel] | PobiError]:
    """For each module, its kernels, or why it cannot be read."""
    seen: Counter[str] = Counter()
    for code in codes:
        try:
            module = open_module(code, capability)
            # As when a program loads a module: text may be written by hand, so all of it is checked.
            if any(piece.plain_text for piece in code.pieces):
                module.check()
        except PobiError as error:
            yield error
            continue
        names = [interface.name for interface in module.index.kernels]
        seen.update(names)
        yield [Kernel(name, _label(name, seen[name]), module) for name in names]


def choose_kernels(kernels: Sequence[Kernel], names: Sequence[str]) -> list[Kernel]:
    """The kernels with these names, in the PTX or in the C++ source. With no names, all of them."""
    chosen = {} if names else {kernel.label: kernel for kernel in kernels}
    for name in names:
        # A mangled name holds each identifier after its length, as in _Z5saxpyifPfS_.
        matches = [kernel for kernel in kernels if name in (kernel.name, kernel.label)]
        matches = matches or [kernel for kernel in kernels if f"{len(name)}{name}" in kernel.name]
        if not name or not matches:
            shown = ", ".join(kernel.name for kernel in kernels[:_MOST_NAMES_SHOWN])
            more = " and more, which `pobi inspect` lists" if len(kernels) > _MOST_NAMES_SHOWN else ""
            raise PobiError(f"there is no kernel {name!r}. The file has {shown}{more}.")
        chosen.update((kernel.label, kernel) for kernel in matches)
    return list(chosen.values())


def compile_kernel(
    kernel: Kernel, settings: CpuOptions | GpuSettings, dump: Callable[[str, str], None] | None = None
) -> Compilation:
    """`dump` gets the name and text of each stage as it ends, so a failure loses none of the earlier ones."""
    if dump and isinstance(kernel.module, SassModule):
        dump(MACHINE_STAGE, "\n".join(kernel.module.listing(kernel.name)) + "\n")
    program = kernel.module.translate(kernel.name)
    if dump:
        dump(FRONT_END_STAGE, print_program(program))
    if isinstance(settings, GpuSettings):
        result = compile_for_gpu(program, settings.target, settings.options, dump)
        suffix = ".cl" if is_opencl(settings.target) else ".hsaco"
        return Compilation(result.code, suffix, f"{result.kernel.mode} mode")

    from pobi.targets.cpu import compiler  # loads LLVM, which listing kernels does without

    compiled = compiler.compile_kernel(program, settings, dump)
    return Compilation(compiled.image, ".bin", f"{compiled.mode} mode, {compiled.width} lanes")


def _label(name: str, occurrence: int) -> str:
    if len(name) > _LONGEST_LABEL:
        digest = hashlib.blake2b(name.encode(), digest_size=6).hexdigest()
        name = f"{name[:_LONGEST_LABEL]}-{digest}"
    return name if occurrence == 1 else f"{name}-{occurrence}"
