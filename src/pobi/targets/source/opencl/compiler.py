"""From a program to OpenCL C."""

from dataclasses import replace

from pobi.errors import UnsupportedError
from pobi.ir.lines import describe_lines
from pobi.ir.nodes import Instr, Program
from pobi.ir.ops import Op
from pobi.ir.passes.simplify import remove_dead_code
from pobi.ir.types import WARP_SIZE, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.kernel import CompiledKernel, Kernel
from pobi.targets.gpu.options import GpuOptions, Hardware
from pobi.targets.gpu.prepare import Dump, prepare
from pobi.targets.source.opencl import workarounds
from pobi.targets.source.opencl.features import Features, parse_target
from pobi.targets.source.opencl.frame import launched_shape, print_kernel, runs_in_sub_groups
from pobi.targets.source.opencl.memory import has_atomic
from pobi.targets.source.opencl.orderings import fence_volatile_accesses, split_orderings
from pobi.targets.source.opencl.strides import Strides, expose_strides

# Every device takes 1024 bytes of arguments, and shared memory may be a second one.
_MAX_ARGUMENT_SIZE = 1008
_MOVES = frozenset({Op.LOAD, Op.STORE, Op.SELECT, Op.BITCAST, Op.GET, Op.SET})


def compile_kernel(
    program: Program, target: str, options: GpuOptions, dump: Dump | None = None
) -> CompiledKernel:
    """The source's first line gives its build options, other than the language's version."""
    features = parse_target(target)
    hardware = Hardware(
        lockstep=WARP_SIZE if features.sub_groups_32 else 0,
        barriers_ignore_exits=False,
        has_generic_addresses=False,
        max_argument_size=_MAX_ARGUMENT_SIZE,
        is_native=_is_native,
    )
    kernel = prepare(program, options, hardware, dump)
    _check_features(kernel, features)
    if kernel.has_dynamic_shared:
        kernel = replace(kernel, flags=kernel.flags | abi.ImageFlags.SHARED_ARGUMENT)
    split_orderings(kernel.function)
    if not features.cpu:
        fence_volatile_accesses(kernel.function, features)
    source = print_kernel(kernel, features, _adapt_to_cpu(kernel, features) if features.cpu else Strides())
    if dump:
        dump("opencl", source)
    return CompiledKernel(kernel, source.encode("ascii"))


def _is_native(instr: Instr) -> bool:
    return instr.op is Op.RSQRT or (instr.op is Op.ATOMIC and has_atomic(instr))


def _check_features(kernel: Kernel, features: Features) -> None:
    for instr in kernel.function.instructions():
        if not features.fp64 and _computes_with_doubles(instr):
            raise _lacking(kernel, instr, "double precision (cl_khr_fp64)")
        is_wide_atomic = instr.op in (Op.ATOMIC, Op.COMPARE_SWAP) and instr.result.type is Type.I64
        if not features.int64_atomics and is_wide_atomic:
            raise _lacking(kernel, instr, "64-bit atomics (cl_khr_int64_base_atomics and extended_atomics)")


def _computes_with_doubles(instr: Instr) -> bool:
    """Widening a float does not count, since `printf` takes each as a double."""
    if instr.op in _MOVES or (instr.op is Op.FCONVERT and instr.args[0].type is Type.F32):
        return False
    return any(value.type is Type.F64 for value in (*instr.args, *instr.results))


def _lacking(kernel: Kernel, instr: Instr, feature: str) -> UnsupportedError:
    return UnsupportedError(
        f"kernel {kernel.name}: {describe_lines([instr.line], 'line')}: {instr.op} needs {feature}, "
        "which this OpenCL device lacks; use --device cpu"
    )


def _adapt_to_cpu(kernel: Kernel, features: Features) -> Strides:
    function = kernel.function
    workarounds.disguise_recurrences(function)
    strides = expose_strides(function, launched_shape(kernel)[0])
    workarounds.disguise_extensions(function, strides.may_wrap)
    workarounds.disguise_negations(function)
    if runs_in_sub_groups(kernel, features):
        workarounds.disguise_switches(function)
    remove_dead_code(function)
    return strides
