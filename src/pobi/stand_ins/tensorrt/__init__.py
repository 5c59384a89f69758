"""pobi's stand-in for TensorRT 10's ONNX workflow, on ONNX Runtime. `docs/tensorrt.md` describes it."""

import builtins
import sys

from . import _requirements

_requirements.check()

from . import _unsupported
from ._builder import Builder
from ._config import IBuilderConfig, IOptimizationProfile, IProgressMonitor, ITimingCache
from ._context import IExecutionContext, IOutputAllocator
from ._dims import Dims, Dims2, Dims3, Dims4, DimsHW, volume
from ._engine import ICudaEngine, Runtime
from ._enums import (
    BuilderFlag,
    DataType,
    DeviceType,
    EngineCapability,
    ErrorCode,
    ExecutionContextAllocationStrategy,
    HardwareCompatibilityLevel,
    MemoryPoolType,
    NetworkDefinitionCreationFlag,
    OnnxParserFlag,
    PreviewFeature,
    ProfilingVerbosity,
    TacticSource,
    TensorFormat,
    TensorIOMode,
    TensorLocation,
    nptype,
)
from ._logger import ILogger, Logger
from ._network import ILayer, INetworkDefinition, ITensor
from ._objects import IHostMemory
from ._parser import OnnxParser, ParserError

# Scripts choose their calls by this number, and some cannot parse a suffix.
__version__ = "10.9.0"

float32 = DataType.FLOAT
float16 = DataType.HALF
bfloat16 = DataType.BF16
fp8 = DataType.FP8
fp4 = DataType.FP4
int4 = DataType.INT4
int8 = DataType.INT8
int32 = DataType.INT32
int64 = DataType.INT64
uint8 = DataType.UINT8
bool = DataType.BOOL

# NVIDIA's package keeps its classes in a module of the same name, and scripts copy that from error messages.
tensorrt = sys.modules[__name__]


def init_libnvinfer_plugins(logger: ILogger | None, namespace: str) -> builtins.bool:
    """Scripts call this whatever their model. One that does use a plugin is refused by the parser."""
    return True


def __getattr__(name: str) -> type:
    return _unsupported.placeholder(name)
