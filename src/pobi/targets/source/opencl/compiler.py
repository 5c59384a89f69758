"""From a program to OpenCL C."""

import json
from dataclasses import replace

from pobi.errors import UnsupportedError
from pobi.ir.interface import Dim3
from pobi.ir.layout import align_up
from pobi.ir.nodes import Instr, Program
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.passes.simplify import remove_dead_code
from pobi.ir.types import WARP_SIZE, Space, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.kernel import CompiledKernel, Kernel
from pobi.targets.gpu.options import GpuOptions, Hardware
from pobi.targets.gpu.prepare import Dump, prepare
from pobi.targets.source.opencl import workarounds
from pobi.targets.source.opencl.dialect import OpenCl
from pobi.targets.source.opencl.features import Features, parse_target
from pobi.targets.source.opencl.memory import BASES, has_atomic
from pobi.targets.source.opencl.orderings import split_orderings
from pobi.targets.source.opencl.strides import Strides, expose_strides
from pobi.targets.source.statements import INDENT, print_body

# Every device takes 1024 bytes of arguments, and shared memory may be a second one.
_MAX_ARGUMENT_SIZE = 1008
_ALIGN = 16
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
    source = _source(kernel, features, _adapt_to_cpu(kernel) if features.cpu else Strides())
    if dump:
        dump("opencl", source)
    return CompiledKernel(kernel, source.encode("ascii"))


def _is_native(instr: Instr) -> bool:
    return instr.op is Op.RSQRT or (instr.op is Op.ATOMIC and has_atomic(instr))


def _check_features(kernel: Kernel, features: Features) -> None:
    for instr in kernel.function.instructions():
        types = [value.type for value in (*instr.args, *instr.results)]
        if not features.fp64 and Type.F64 in types and instr.op not in _MOVES:
            raise _lacking(kernel, instr, "double precision (cl_khr_fp64)")
        is_wide_atomic = instr.op in (Op.ATOMIC, Op.COMPARE_SWAP) and instr.result.type is Type.I64
        if not features.int64_atomics and is_wide_atomic:
            raise _lacking(kernel, instr, "64-bit atomics (cl_khr_int64_base_atomics and extended_atomics)")


def _lacking(kernel: Kernel, instr: Instr, feature: str) -> UnsupportedError:
    return UnsupportedError(
        f"kernel {kernel.name}: line {instr.line}: {instr.op} needs {feature}, which this OpenCL device "
        "lacks; use --device cpu"
    )


def _adapt_to_cpu(kernel: Kernel) -> Strides:
    function = kernel.function
    workarounds.disguise_recurrences(function)
    strides = expose_strides(function, _launched_shape(kernel)[0])
    workarounds.disguise_extensions(function, strides.may_wrap)
    workarounds.disguise_negations(function)
    remove_dead_code(function)
    return strides


def _source(kernel: Kernel, features: Features, strides: Strides) -> str:
    dialect = OpenCl(features, strides, _runs_in_sub_groups(kernel, features))
    body = print_body(kernel.function, dialect)
    lines = [
        "// options:" + " -cl-fp32-correctly-rounded-divide-sqrt" * features.ieee_divide,
        f"// Kernel {json.dumps(kernel.name)}, translated by pobi.",
        *_pragmas(features),
        "",
        *(definition + "\n" for definition in dialect.library.definitions()),
        f"typedef struct {{ ulong words[{kernel.argument_size // Type.I64.size}]; }} Argument;",
        "",
        *_signature(kernel, features, has_guards=bool(strides.likely)),
        *(INDENT + line for line in _memory_spaces(kernel)),
        *body,
        "}",
    ]
    return "\n".join(lines) + "\n"


def _pragmas(features: Features) -> list[str]:
    extensions = {
        "cl_khr_fp16": features.fp16,
        "cl_khr_fp64": features.fp64,
        "cl_khr_int64_base_atomics": features.int64_atomics,
        "cl_khr_int64_extended_atomics": features.int64_atomics,
    }
    enabled = (f"#pragma OPENCL EXTENSION {name} : enable" for name, has in extensions.items() if has)
    return ["#pragma OPENCL FP_CONTRACT OFF", *enabled]


def _runs_in_sub_groups(kernel: Kernel, features: Features) -> bool:
    """The block mode exchanges values through shared memory, and needs no lockstep."""
    return features.sub_groups_32 and kernel.mode != "block" and abi.ImageFlags.LINEAR_BLOCK in kernel.flags


def _launched_shape(kernel: Kernel) -> Dim3:
    """For a kernel that serves any shape, the longest row."""
    if kernel.block is None or abi.ImageFlags.LINEAR_BLOCK in kernel.flags:
        return kernel.max_threads, 1, 1
    x, y, z = kernel.block
    return x, y, z


def _signature(kernel: Kernel, features: Features, has_guards: bool) -> list[str]:
    lines = []
    if kernel.block:
        lines.append(f"__attribute__((reqd_work_group_size{_launched_shape(kernel)}))")
    if _runs_in_sub_groups(kernel, features):
        lines.append(f"__attribute__((intel_reqd_sub_group_size({WARP_SIZE})))")
    elif has_guards:
        # The driver would count the cost of the accesses that guards avoid, and choose scalar code.
        lines += ["#ifdef cl_intel_vec_len_hint", "__attribute__((intel_vec_len_hint(16)))", "#endif"]
    shared = ", local uint4 *shared_words" if kernel.has_dynamic_shared else ""
    return [*lines, f"kernel void {abi.ENTRY}(Argument argument{shared}) {{"]


def _memory_spaces(kernel: Kernel) -> list[str]:
    """Declares the bytes that the addresses of each space count from."""
    used = {instr.attrs.space for instr in kernel.function.instructions() if instr.op in MEMORY_ACCESSES}
    lines = []
    if Space.PARAM in used:
        lines.append(f"private uchar *{BASES[Space.PARAM]} = (private uchar *)&argument;")
    if Space.SHARED in used and kernel.has_dynamic_shared:
        lines.append(f"local uchar *{BASES[Space.SHARED]} = (local uchar *)shared_words;")
    elif Space.SHARED in used:
        lines.append(_byte_array("local", BASES[Space.SHARED], kernel.shared_size))
    if Space.LOCAL in used:
        lines.append(_byte_array("private", BASES[Space.LOCAL], kernel.local_size))
    return lines


def _byte_array(qualifier: str, name: str, size: int) -> str:
    return f"{qualifier} uchar {name}[{align_up(max(size, 1), _ALIGN)}] __attribute__((aligned({_ALIGN})));"
