"""Checks one module's machine code, under --lift-sass."""

from pobi.check.gpu_code import Job, Result, unreadable
from pobi.check.report import Example, Kind, Problem
from pobi.errors import InvalidImageError, PobiError
from pobi.sass import SassModule, open_machine_code
from pobi.sass.machine_kernel import LiftingError

# In a larger module, each distinct instruction is decoded and no kernel is lifted, which would take minutes.
_LARGEST_LIFTED = 1 << 20
_REMEDY = "Build with PTX, by `nvcc -arch=sm_80`. Other kernels still run."


def check_machine_code(job: Job) -> Result:
    path, number = job.module
    try:
        module = open_machine_code(job.module.read(), job.capability)
        return _check_kernels(module, job)
    except InvalidImageError as error:
        return Result(problems=[unreadable(path, str(error))])
    except PobiError as error:
        return Result(
            problems=[Problem(Kind.MACHINE_CODE, f"{path}, module {number}", str(error), _REMEDY, [path])]
        )


def _check_kernels(module: SassModule, job: Job) -> Result:
    path, number = job.module
    examine = module.lifted_text if job.exhaustive or module.size <= _LARGEST_LIFTED else module.decode
    result = Result(kernels=len(module.interfaces))
    for name in module.interfaces:
        try:
            examine(name)
        except LiftingError as error:
            example = Example(path, number, name, name, error.offset)
            result.problems.append(
                Problem(Kind.MACHINE_CODE, error.subject, error.reason, _REMEDY, [path], 1, 1, example)
            )
            result.kernels_refused += 1
    return result
