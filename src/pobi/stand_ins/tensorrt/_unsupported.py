"""The rest of TensorRT's API, which raises an error that names it."""

import functools
from typing import NoReturn

_WHAT_WORKS = "It parses ONNX models, builds and serialises engines, and runs them on device pointers."

# Scripts subclass these, or name them in annotations, in parts that may never run.
_CLASSES = {
    "EngineInspector",
    "IAlgorithmSelector",
    "IDebugListener",
    "IErrorRecorder",
    "IGpuAllocator",
    "IGpuAsyncAllocator",
    "IInt8Calibrator",
    "IInt8EntropyCalibrator",
    "IInt8EntropyCalibrator2",
    "IInt8LegacyCalibrator",
    "IInt8MinMaxCalibrator",
    "IPluginCreator",
    "IPluginCreatorV3One",
    "IPluginRegistry",
    "IPluginV2",
    "IPluginV2DynamicExt",
    "IPluginV2Ext",
    "IPluginV3",
    "IPluginV3OneBuild",
    "IPluginV3OneCore",
    "IPluginV3OneRuntime",
    "IProfiler",
    "IStreamReader",
    "IStreamReaderV2",
    "OnnxParserRefitter",
    "Permutation",
    "PluginField",
    "PluginFieldCollection",
    "Profiler",
    "Refitter",
    "Weights",
}


class MissingNameError(NotImplementedError, AttributeError):
    """It is an AttributeError too, so that `hasattr` can tell a script what is there."""


def refuse(what: str, remedy: str = _WHAT_WORKS) -> NoReturn:
    raise NotImplementedError(f"pobi's TensorRT does not support {what}. {remedy}")


def refuse_name(owner: str, name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no attribute {name!r}")
    raise MissingNameError(f"pobi's TensorRT does not have {owner}.{name}. {_WHAT_WORKS}")


@functools.cache
def placeholder(name: str) -> type:
    """A class that can be named and subclassed, and of which no instance can be made."""
    if name not in _CLASSES:
        refuse_name("tensorrt", name)

    def refuse_instance(*arguments: object, **keywords: object) -> NoReturn:
        refuse(f"tensorrt.{name}")

    return type(name, (), {"__new__": refuse_instance})
