"""Tells NVIDIA's libraries from a program's own, by their names."""

import os
import re
from typing import NamedTuple

_FAMILIES = """
    cuda cudart cudadevrt cudadebugger culibos cublas cublasLt cublasmp nvblas cudnn cudss cufft cufftw
    cufile cuinj64 cupti curand cusolver cusolverMg cusolverMp cusparse cusparseLt cutensor cutensorMg
    cutensornet custatevec nccl nvshmem nvrtc nvJitLink nvptxcompiler nvjpeg nvjpeg2k nvcomp nvcuvid nvoptix
    nvinfer nvonnxparser nvperf cufftMp
"""
# These work on the host alone, with no GPU, so a program may keep NVIDIA's.
_HOST_FAMILIES = "nvToolsExt nvtx3interop nvvm nvfatbin nvrtc-builtins"

_ANY_FAMILY = "|".join((_HOST_FAMILIES + _FAMILIES).split())
_NAME = re.compile(
    rf"""lib(?P<family>{_ANY_FAMILY}|npp(?:c|s|i[a-z]{{0,4}})|nvidia(?:-[a-z]+)+)
    (?P<part>(?:(?<=cudnn)|(?<=nvshmem)|(?<=nvinfer)|(?<=nvperf)|(?<=cufile))_\w+)?
    (?:_static\w*|\.alt)?
    (?P<renamed>-[0-9a-f]{{8}})?                  # by a Python wheel that carries a copy
    \.(?:a|so(?:\.(?P<major>\d+))?(?:\.\d+)*)""",
    re.VERBOSE,
)
_CALL = re.compile(f"({'|'.join(sorted(_FAMILIES.split(), key=len, reverse=True))})[A-Z]")


class NvidiaLibrary(NamedTuple):
    family: str  # "cublas" for libcublas.so.12
    major: str  # its first version number, if its name has one
    renamed: bool

    @property
    def needs_gpu(self) -> bool:
        return self.family not in _HOST_FAMILIES.split()


def identify(path: str) -> NvidiaLibrary | None:
    match = _NAME.fullmatch(os.path.basename(path))
    if match is None:
        return None
    return NvidiaLibrary(
        match["family"] + (match["part"] or ""), match["major"] or "", bool(match["renamed"])
    )


def family_of_call(name: str) -> str | None:
    """The library that a function such as cublasSgemm comes from, going by its name alone."""
    match = _CALL.match(name)
    return match[1] if match else None
