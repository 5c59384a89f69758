"""Loads the installed `cuda.bindings` in this module's place, and puts its runtime API on pobi.

That package has NVIDIA's runtime linked in and stripped, so the auditor cannot find the entry points. But its
other modules reach the runtime only through Cython's table of exported functions, in which each has its name.
The entries are pointed at pobi's runtime before any module has read them.
"""

import ctypes
import functools
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# The module that holds the runtime, in newer and in older releases. Before 12.8 there was none.
_RUNTIME_MODULES = (f"{__name__}._internal.runtime", f"{__name__}._bindings.cyruntime")
_PER_THREAD_SETTING = "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM"
_NOT_SUPPORTED = 801

_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


class _RuntimeFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _RUNTIME_MODULES else None
        if spec is not None and isinstance(spec.loader, ExtensionFileLoader):
            spec.loader = _RuntimeLoader(name, spec.loader.path)
        return spec


class _RuntimeLoader(ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        major_version = importlib.import_module(f"{__name__}._version").__version__.partition(".")[0]
        runtime = ctypes.CDLL(f"libcudart.so.{major_version}")
        for name, capsule in getattr(module, "__pyx_capi__", {}).items():
            if name.startswith("_cuda"):
                _set_pointer(capsule, _entry_point(runtime, name.removeprefix("_")))


def _entry_point(runtime: ctypes.CDLL, name: str) -> Any:
    is_per_thread = os.environ.get(_PER_THREAD_SETTING, "") not in ("", "0")
    for symbol in [f"{name}_ptsz", f"{name}_ptds", name] if is_per_thread else [name]:
        if hasattr(runtime, symbol):
            return runtime[symbol]
    return _refusal(name)


@functools.cache  # which also keeps it alive
def _refusal(name: str) -> Any:
    """For a function of a later CUDA than pobi knows."""

    @functools.cache
    def refuse() -> int:
        print(f"pobi: {name} is not implemented", file=sys.stderr)
        return _NOT_SUPPORTED

    return ctypes.CFUNCTYPE(ctypes.c_int)(refuse)


def _load_installed_package() -> None:
    own_folder = os.path.dirname(os.path.dirname(__file__))
    others = [folder for folder in sys.modules["cuda"].__path__ if folder != own_folder]
    spec = PathFinder.find_spec(__name__, others)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {__name__!r}. Install cuda-bindings.", name=__name__)
    sys.meta_path.insert(0, _RuntimeFinder())
    sys.modules[__name__] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


_load_installed_package()
