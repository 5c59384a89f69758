"""Refuses the device runtime by name, since neither clang nor the linker would say what is wrong."""

import re
from collections.abc import Collection

_REFUSAL = (
    "pobi does not support dynamic parallelism: device code cannot launch kernels or call the CUDA runtime. "
    "Do that from the host."
)
_LAUNCH_FUNCTIONS = ("cudaGetParameterBuffer", "cudaLaunchDevice")  # see pobi/device_launch.h
_FROM_DEVICE_CODE = re.compile(
    r"error: kernel launch from __device__ or __global__"
    r"|error: reference to __global__ function .* in __(?:device|global)__"
    r"|error: reference to __host__ function 'cuda[A-Z]"
    r"|error: no matching function for call to 'cuda[A-Z](?:.*\n){1,5}?.*call to __host__ function from"
)


def explain(log: str) -> str:
    """A note to follow clang's errors, or nothing if they have another cause."""
    return f"note: {_REFUSAL}\n" if _FROM_DEVICE_CODE.search(log) else ""


def refusal(undefined_symbols: Collection[str]) -> str:
    """Why device code that needs these symbols cannot be built, or nothing."""
    return _REFUSAL if any(name in undefined_symbols for name in _LAUNCH_FUNCTIONS) else ""
