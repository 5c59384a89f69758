"""Sessions of ONNX Runtime, and the choice of its providers."""

import os
import re
from collections.abc import Sequence
from typing import Any

import onnxruntime

from ._logger import ILogger, Severity
from ._objects import Refusal

Session = Any

_CPU = "CPUExecutionProvider"
_SETTING = "POBI_TENSORRT_PROVIDER"

# Best first. Only these are used: NVIDIA's providers would run on pobi or come back here, Azure's sends data
# to a server, and one that we do not know might do either.
_PROVIDERS = ("MIGraphX", "ROCM", "CANN", "QNN", "VitisAI", "OpenVINO", "WebGpu", "Dnnl", "Xnnpack", "CPU")

_FATAL_ONLY = 4


def choose_providers(available: Sequence[str]) -> list[str]:
    """Each node goes to the first of them that can run it. The CPU's is last."""
    usable = [name for name in _PROVIDERS if f"{name}ExecutionProvider" in available]
    if wanted := os.environ.get(_SETTING):
        if wanted.lower() not in map(str.lower, usable):
            raise Refusal(f"{_SETTING} is {wanted!r}. Unset it, or set it to one of: {', '.join(usable)}.")
        usable = [name for name in usable if name.lower() in (wanted.lower(), "cpu")]
    return [f"{name}ExecutionProvider" for name in usable]


def running_session(model: bytes, logger: ILogger) -> Session:
    options = onnxruntime.SessionOptions()
    # Between runs the cores are needed for the program's kernels.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = choose_providers(onnxruntime.get_available_providers())
    try:
        session = _open(model, options, providers)
    except Refusal as refusal:
        if providers == [_CPU]:
            raise
        logger.log(Severity.WARNING, f"The model will run on the CPU, since {providers[0]} failed: {refusal}")
        session = _open(model, options, [_CPU])
    logger.log(Severity.INFO, f"pobi runs this engine on ONNX Runtime: {', '.join(session.get_providers())}")
    return session


def folding_session(model: bytes) -> Session:
    """One that is only asked for its outputs' types and shapes, which folding constants works out."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return _open(model, options, [_CPU])


def _open(model: bytes, options: Any, providers: Sequence[str]) -> Session:
    options.log_severity_level = _FATAL_ONLY
    try:
        session = onnxruntime.InferenceSession(model, options, providers=providers, enable_fallback=0)
    except Exception as error:  # its exceptions have no base class of their own
        raise Refusal(explain(error)) from None
    session.disable_fallback()
    return session


def explain(error: Exception) -> str:
    reason = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error))
    return f"ONNX Runtime says: {reason.strip()}"
