"""Edits to the device's LLVM IR, between clang's front end and its optimiser."""

import re
from collections import Counter

from pobi.toolkit.dialect import SHARED_HOLDER
from pobi.toolkit.ir_text import NAME, NAME_OR_STRING

# `__managed__` puts a variable in this section, because clang ignores its own attribute in CUDA.
MANAGED_SECTION = ', section ".pobi_managed"'

_MANAGED_VARIABLE = re.compile(rf"(?m)^({NAME}) = .*{re.escape(MANAGED_SECTION)}")
_EXPORTED_STATIC = re.compile(r"(?m)^(@[\w$.]+)__static__[0-9a-f]+(?= = )")
_EXPORTED_FUNCTION = re.compile(r"(?m)^define dso_local (?!ptx_kernel)")
_METADATA_NUMBER = re.compile(r"(?m)^!(\d+) = ")
_WARP_SIZE = re.compile(r"(?m)^(@warpSize =) external .*?addrspace\((\d)\) .*?i32")
_VARIABLE_SHIFT = re.compile(
    r"(?m)^  (%[\w.]+) = (shl|lshr|ashr) (?:nuw |nsw |exact )*i(32|64) ([^,]+), (%[\w.]+)(.*)"
)
_NARROW_CAST = re.compile(r"(?m)^  (%[\w.]+) = call (i8|i16) (@llvm\.fpto[su]i\.sat\.)\2(\.\w+\([^)]*\))(.*)")
_HOLDER_REFERENCE = re.compile(rf"(?m)^({NAME}) = .* constant ptr .*{SHARED_HOLDER}.*\n")
_DYNAMIC_SHARED = re.compile(rf"(?m)^({NAME} = external .*addrspace\(3\) global \[0 x .*, align )[1248]\b")
_ANNOTATIONS = "\n!nvvm.annotations = !{"


def prepare(ir: str, relocatable: bool) -> str:
    ir = _WARP_SIZE.sub(r"\1 internal addrspace(\2) constant i32 32", ir)
    ir = _wrap_narrow_casts(_clamp_shifts(ir))
    ir = _drop_holder_references(ir)
    # Dynamic shared memory is fit for any vector type. Unless told, clang moves an int4 in pieces the size of
    # the array's own elements.
    ir = _DYNAMIC_SHARED.sub(r"\g<1>16", ir)
    if relocatable:
        return _mark_managed_variables(_join_static_variables(ir))
    # No other file can call these, so the optimiser may inline them everywhere and drop them.
    return _mark_managed_variables(_EXPORTED_FUNCTION.sub("define internal ", ir))


def _clamp_shifts(ir: str) -> str:
    """A GPU shifts every bit out when the count is too large, and `(1u << n) - 1` counts on that for 32.

    To LLVM the result is undefined, so once inlining shows it the count, it deletes what follows.
    """

    def clamp(shift: re.Match[str]) -> str:
        result, op, bits, value, count, rest = shift.groups()
        stem, type = f"%shift.{result[1:]}", f"i{bits}"
        lines = [f"{stem}.fits = icmp ult {type} {count}, {bits}"]
        if op == "ashr":
            lines.append(f"{stem}.count = select i1 {stem}.fits, {type} {count}, {type} {int(bits) - 1}")
            lines.append(f"{result} = ashr {type} {value}, {stem}.count")
        else:
            lines.append(f"{stem}.raw = {op} {type} {value}, {count}")
            lines.append(f"{result} = select i1 {stem}.fits, {type} {stem}.raw, {type} 0")
        return "\n".join(f"  {line}{rest}" for line in lines)

    return _VARIABLE_SHIFT.sub(clamp, ir)


def _wrap_narrow_casts(ir: str) -> str:
    """nvcc converts a float to `char` or `short` by way of 32 bits, so those wrap where `int` saturates."""

    def widen(cast: re.Match[str]) -> str:
        result, type, intrinsic, operand, rest = cast.groups()
        wide = f"%cast.{result[1:]}"
        lines = [f"{wide} = call i32 {intrinsic}i32{operand}", f"{result} = trunc i32 {wide} to {type}"]
        return "\n".join(f"  {line}{rest}" for line in lines)

    return _NARROW_CAST.sub(widen, ir)


def _drop_holder_references(ir: str) -> str:
    """No initialiser may hold a shared address, and -G would keep the references that `dialect` declares."""
    if SHARED_HOLDER not in ir:
        return ir
    uses = Counter(name[0] for name in NAME_OR_STRING.finditer(ir))
    return _HOLDER_REFERENCE.sub(lambda line: "" if uses[line[1]] == 1 else line[0], ir)


def _join_static_variables(ir: str) -> str:
    """With -fgpu-rdc, clang renames a static variable on seeing the host use it, but not its earlier uses."""
    if "__static__" not in ir:
        return ir
    renamed = {match[1]: match[0] for match in _EXPORTED_STATIC.finditer(ir)}
    ir = re.sub(rf"(?m)^({NAME}) = external .*\n", lambda line: "" if line[1] in renamed else line[0], ir)
    return NAME_OR_STRING.sub(lambda name: renamed.get(name[0], name[0]), ir)


def _mark_managed_variables(ir: str) -> str:
    """The back end writes `.attribute(.managed)` for a variable that has this annotation."""
    if MANAGED_SECTION not in ir:
        return ir
    first = max(map(int, _METADATA_NUMBER.findall(ir)), default=0) + 1
    numbered = list(enumerate(_MANAGED_VARIABLE.findall(ir), first))
    nodes = "".join(
        f'!{number} = !{{ptr addrspace(1) {name}, !"managed", i32 1}}\n' for number, name in numbered
    )
    references = ", ".join(f"!{number}" for number, _ in numbered)
    if _ANNOTATIONS in ir:
        return ir.replace(_ANNOTATIONS, f"{_ANNOTATIONS}{references}, ") + nodes
    return f"{ir}{_ANNOTATIONS}{references}}}\n{nodes}"
