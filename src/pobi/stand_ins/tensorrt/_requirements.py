"""What the program's Python must have. This is checked before any file with newer syntax is read."""

import importlib.util
import shlex
import sys

_OLDEST_PYTHON = (3, 10)
_PACKAGES = ("numpy", "onnx", "onnxruntime")


def check() -> None:
    if sys.version_info < _OLDEST_PYTHON:
        raise ImportError("pobi's TensorRT needs Python 3.10 or later.", name="tensorrt")
    missing = [name for name in _PACKAGES if importlib.util.find_spec(name) is None]
    if missing:
        raise ModuleNotFoundError(
            "pobi's TensorRT runs on ONNX Runtime, and this Python lacks packages for that. Install them: "
            f"{shlex.quote(sys.executable)} -m pip install {' '.join(missing)}",
            name="tensorrt",
        )
