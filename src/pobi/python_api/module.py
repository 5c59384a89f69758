"""The public classes, and the two functions that load a module."""

import os
from collections.abc import Sequence

from pobi.containers import DeviceCode, bundle, find_ptx
from pobi.containers.text import read_text
from pobi.errors import PobiError
from pobi.ir.interface import KernelInterface
from pobi.ptx import PtxModule
from pobi.python_api import driver
from pobi.python_api.arguments import convert_arguments
from pobi.python_api.configuration import Shape, configure
from pobi.python_api.loaded import LoadedModule

_NAMES_SHOWN = 10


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
    """GPU code that is ready to launch. Get one from `load_ptx` or `load_file`."""

    def __init__(self, codes: Sequence[DeviceCode]) -> None:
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
        if name in self._kernels:
            return self._kernels[name]
        mangled = [known for known in self._kernels if known.startswith(f"_Z{len(name)}{name}")]
        if len(mangled) == 1:
            return self._kernels[mangled[0]]
        if mangled:
            raise PobiError(f"several kernels are called {name}; choose among {_some(mangled)}")
        raise PobiError(f"there is no kernel {name}; the module has {_some(self.kernel_names) or 'none'}")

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


def load_file(path: str | os.PathLike[str]) -> Module:
    """Load the PTX in a file: PTX text, a fatbin, or an object, library or program that nvcc built."""
    return Module(find_ptx(path))


def _some(names: Sequence[str]) -> str:
    hidden = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")
