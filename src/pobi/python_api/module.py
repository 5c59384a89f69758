"""The public classes, and the functions that load a module."""

import os
import re
from collections.abc import Mapping, Sequence

from pobi.containers import DeviceCode, bundle, find_ptx
from pobi.containers.text import read_text
from pobi.errors import PobiError
from pobi.ir.interface import KernelInterface
from pobi.ptx import PtxModule
from pobi.python_api import driver, source
from pobi.python_api.arguments import convert_arguments
from pobi.python_api.configuration import Shape, configure
from pobi.python_api.loaded import LoadedModule

_NAMES_SHOWN = 10
_SOURCE_SUFFIXES = (".cu", ".cuh")
_ANONYMOUS_NAMESPACE = "12_GLOBAL__N_1"


class Kernel:
    """A kernel of a module. Get one from `Module.kernel`."""

    def __init__(self, interface: KernelInterface, module: LoadedModule) -> None:
        self._interface = interface
        self._module = module

    @property
    def name(self) -> str:
        return self._interface.name

    def launch(self, *arguments: object, grid: Shape, block: Shape, shared_memory: int = 0) -> None:
        """Run the kernel and wait for it. Arrays are passed as pointers, and hold the results afterwards.

        `grid` and `block` are a size or up to three; `shared_memory` is the dynamic part, in bytes.
        """
        converted = convert_arguments(self._interface, arguments)
        self._module.run(self.name, converted, configure(self._interface, grid, block, shared_memory))

    def __repr__(self) -> str:
        return f"<pobi.Kernel {self.name}>"


class Module:
    """GPU code that is ready to launch. Get one from `load_cuda`, `load_ptx` or `load_file`."""

    def __init__(self, codes: Sequence[DeviceCode], instances: Mapping[str, str] | None = None) -> None:
        """`instances` gives the names in the PTX of the templates that were asked for."""
        self._instances = {_without_spaces(name): lowered for name, lowered in (instances or {}).items()}
        self._kernels: dict[str, Kernel] = {}
        for code in codes:
            sources = code.sources(driver.capability())
            # The driver's index does not say which parameters are floats, so we scan the text too.
            index = PtxModule(sources).index
            loaded = LoadedModule(bundle.write_images(sources))
            if len(codes) == 1:  # a library's many modules wait until they are used
                loaded.load()
            for interface in index.kernels:
                self._kernels.setdefault(interface.name, Kernel(interface, loaded))

    @property
    def kernel_names(self) -> tuple[str, ...]:
        return tuple(self._kernels)

    def kernel(self, name: str) -> Kernel:
        """Find a kernel by its name in the PTX or, if that is unambiguous, by its name in the C++ source."""
        name = self._instances.get(_without_spaces(name), name)
        if name in self._kernels:
            return self._kernels[name]
        mangled = [known for known in self._kernels if _mangled_start(name).match(known)]
        if len(mangled) == 1:
            return self._kernels[mangled[0]]
        if mangled:
            raise PobiError(f"several kernels are called {name}; choose among {_some(mangled)}")
        advice = f". To compile an instance, load the source with templates=[{name!r}]" if "<" in name else ""
        known = _some(self.kernel_names) or "none"
        raise PobiError(f"there is no kernel {name}; the module has {known}{advice}")

    def __repr__(self) -> str:
        return f"<pobi.Module with {_some(self.kernel_names) or 'no kernels'}>"


def load_ptx(text: str | bytes) -> Module:
    """Load PTX text. Malformed text is reported here; a kernel is compiled when it is first launched."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"load_ptx takes PTX text, not {type(text).__name__}; for a path, use load_file")
    data = text.encode(errors="replace") if isinstance(text, str) else text
    if b"\n" not in data and data.endswith(b".ptx"):
        raise PobiError("load_ptx takes PTX text, and this looks like a path; use load_file")
    origin = "the text given to load_ptx"
    return Module([DeviceCode(origin, (read_text(memoryview(data), origin),))])


def load_cuda(text: str, *, options: Sequence[str] = (), templates: Sequence[str] = ()) -> Module:
    """Compile CUDA C++ and load its kernels. If it does not compile, the PobiError's message is the log.

    `options` are NVRTC's, such as "-DN=4". `templates` are the instances to compile, such as "scale<float>".
    """
    if not isinstance(text, str):
        raise TypeError(f"load_cuda takes source text, not {type(text).__name__}; for a path, use load_file")
    if "\n" not in text and text.endswith(_SOURCE_SUFFIXES):
        raise PobiError("load_cuda takes source text, and this looks like a path; use load_file")
    return _load_compiled(source.compile_text(text, options, templates), "the text given to load_cuda")


def load_file(
    path: str | os.PathLike[str], *, options: Sequence[str] = (), templates: Sequence[str] = ()
) -> Module:
    """Load a .cu file as `load_cuda` would, or the PTX in any other file: text, a fatbin or a binary."""
    name = os.fsdecode(path)
    if name.lower().endswith(_SOURCE_SUFFIXES):
        return _load_compiled(source.compile_file(name, options, templates), name)
    if options or templates:
        raise ValueError(f"options and templates are for CUDA source, and {name} is not a .cu or .cuh file")
    return Module(find_ptx(path))


def _load_compiled(compiled: source.Compiled, origin: str) -> Module:
    code = DeviceCode(origin, (read_text(memoryview(compiled.ptx), origin),))
    return Module([code], compiled.lowered_names)


def _without_spaces(name: str) -> str:
    return "".join(name.split())


def _mangled_start(name: str) -> re.Pattern[str]:
    """How the mangled names of a C++ function begin. L marks a static one, and I a template's arguments."""
    parts = [f"{len(part)}{re.escape(part)}" for part in name.removeprefix("::").split("::")]
    if len(parts) == 1:
        return re.compile(f"_Z(L|N{_ANONYMOUS_NAMESPACE})?{parts[0]}")
    return re.compile(f"_ZN{''.join(parts[:-1])}({_ANONYMOUS_NAMESPACE})?L?{parts[-1]}[EI]")


def _some(names: Sequence[str]) -> str:
    hidden = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
