"""What stands around a kernel's statements: build options, definitions, signature and memory."""

import json
from collections.abc import Iterator

from pobi.ir.interface import Dim3
from pobi.ir.layout import align_up
from pobi.ir.ops import MEMORY_ACCESSES, WARP_OPS, Op
from pobi.ir.types import WARP_SIZE, Fault, Space, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.kernel import Kernel
from pobi.targets.source.opencl.dialect import OpenCl
from pobi.targets.source.opencl.features import Features
from pobi.targets.source.opencl.memory import BASES
from pobi.targets.source.opencl.strides import Strides
from pobi.targets.source.statements import INDENT, print_body

_ALIGN = 16

# Matrix instructions expand to thousands. Intel's CPU runtime had not optimised 6,000 after ten minutes.
_MOST_OPTIMISED_SHUFFLES = 2000


def print_kernel(kernel: Kernel, features: Features, strides: Strides) -> str:
    dialect = OpenCl(features, strides, runs_in_sub_groups(kernel, features))
    body = print_body(kernel.function, dialect)
    opening = _memory_spaces(kernel) + _sub_group_check() * runs_in_sub_groups(kernel, features)
    lines = [
        " ".join(["// options:", *_build_options(kernel, features)]),
        f"// Kernel {json.dumps(kernel.name)}, translated by pobi.",
        *_pragmas(features),
        "",
        *(definition + "\n" for definition in dialect.library.definitions()),
        f"typedef struct {{ ulong words[{kernel.argument_size // Type.I64.size}]; }} Argument;",
        "",
        *_signature(kernel, features, has_guards=bool(strides.likely)),
        *(INDENT + line for line in opening),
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


def _build_options(kernel: Kernel, features: Features) -> Iterator[str]:
    if features.ieee_divide:
        yield "-cl-fp32-correctly-rounded-divide-sqrt"
    shuffles = sum(instr.op is Op.SHUFFLE for instr in kernel.function.instructions())
    if features.cpu and shuffles > _MOST_OPTIMISED_SHUFFLES:
        yield "-cl-opt-disable"


def runs_in_sub_groups(kernel: Kernel, features: Features) -> bool:
    """The block mode needs no lockstep, except for the warp operations that it has left in place."""
    if kernel.mode == "block":
        return any(instr.op in WARP_OPS for instr in kernel.function.instructions())
    return features.sub_groups_32 and abi.ImageFlags.LINEAR_BLOCK in kernel.flags


def launched_shape(kernel: Kernel) -> Dim3:
    """For a kernel that serves any shape, the longest row."""
    if kernel.block is None or abi.ImageFlags.LINEAR_BLOCK in kernel.flags:
        return kernel.max_threads, 1, 1
    x, y, z = kernel.block
    return x, y, z


def _signature(kernel: Kernel, features: Features, has_guards: bool) -> list[str]:
    lines = []
    if kernel.block:
        lines.append(f"__attribute__((reqd_work_group_size{launched_shape(kernel)}))")
    if runs_in_sub_groups(kernel, features):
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


def _sub_group_check() -> list[str]:
    """Intel's CPU runtime ignores the required size in a kernel that it fails to vectorise."""
    signals = f"argument.words[{abi.GpuLaunch.signals.offset // Type.I64.size}]"
    number = f"*(private uint *)((private uchar *)&argument + {abi.GpuLaunch.number.offset})"
    stores = {abi.GpuSignals.number: number, abi.GpuSignals.status: abi.STATUS_OF_FAULT[Fault.TRAP]}
    return [
        f"if (get_max_sub_group_size() != {WARP_SIZE}) {{",
        *(f"  *(volatile global uint *)({signals} + {to.offset}) = {value};" for to, value in stores.items()),
        "  return;",
        "}",
    ]


def _byte_array(qualifier: str, name: str, size: int) -> str:
    return f"{qualifier} uchar {name}[{align_up(max(size, 1), _ALIGN)}] __attribute__((aligned({_ALIGN})));"
