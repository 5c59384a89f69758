"""pobi: an open CUDA. The names in `__all__` are its whole public Python API; see docs/python.md."""

__all__ = ["CudaError", "Kernel", "Module", "PobiError", "load_cuda", "load_file", "load_ptx"]

# Every `pobi run` imports this file, so it imports nothing, not even `typing`, until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from pobi.python_api import CudaError, Kernel, Module, PobiError, load_cuda, load_file, load_ptx
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'pobi' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module("pobi.python_api"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
