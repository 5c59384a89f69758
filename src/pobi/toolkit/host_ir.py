"""Edits to the host's LLVM IR: its fatbin, and separate compilation.

The host's linker does the device link. Each relocatable object puts a pointer to its fatbin in one section,
and the executable or library registers that section as one module. Each also defines a marker symbol,
`NAME.device`, for what its PTX exports, and refers to one for what it imports. So the linker takes the
members of static libraries that device code needs, and reports what is missing or defined twice.
"""

import re

from pobi.toolkit import managed_variables
from pobi.toolkit.ir_text import append_to_array, declare
from pobi.toolkit.ptx_symbols import Linkage, linked_symbols

_FATBIN = re.compile(r'(?m)^(@\d+) = private constant .*(, section "(?:\.nv_fatbin|__nv_relfatbin)".*)$')
_ESCAPES = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in range(256)]
_MARKER_LINKAGE = {Linkage.VISIBLE: "hidden", Linkage.WEAK: "weak hidden", Linkage.EXTERN: "external hidden"}

# All files share the weak definitions. The wrapper is in the form that nvcc's device link leaves: version 2,
# with a list of fatbins that ends in a null pointer.
_LINKED_MODULE = """
@__start_pobi_fatbins = external hidden constant ptr
@__stop_pobi_fatbins = external hidden constant ptr
@pobi.linked_wrapper = weak hidden global { i32, i32, ptr, ptr } { i32 1180844977, i32 2, ptr null, ptr null }
@pobi.linked_handle = weak hidden global ptr null

define internal void @pobi.register_linked(ptr %register, ptr %wrapper, ptr %identifier, ptr %callback) {
  %known = load ptr, ptr @pobi.linked_handle
  %is_first = icmp eq ptr %known, null
  br i1 %is_first, label %first, label %each
first:
  %start = ptrtoint ptr @__start_pobi_fatbins to i64
  %stop = ptrtoint ptr @__stop_pobi_fatbins to i64
  %size = sub i64 %stop, %start
  %room = add i64 %size, 8
  %list = call ptr @calloc(i64 1, i64 %room)
  call ptr @memcpy(ptr %list, ptr @__start_pobi_fatbins, i64 %size)
  store ptr %list, ptr getelementptr (i8, ptr @pobi.linked_wrapper, i64 16)
  %new = call ptr @__cudaRegisterFatBinary(ptr @pobi.linked_wrapper)
  store ptr %new, ptr @pobi.linked_handle
  call i32 @atexit(ptr @pobi.unregister_linked)
  br label %each
each:
  %handle = load ptr, ptr @pobi.linked_handle
  call void %register(ptr %handle)
  ret void
}

define internal void @pobi.unregister_linked() {
  %handle = load ptr, ptr @pobi.linked_handle
  call void @__cudaUnregisterFatBinary(ptr %handle)
  %list = load ptr, ptr getelementptr (i8, ptr @pobi.linked_wrapper, i64 16)
  call void @free(ptr %list)
  ret void
}
"""
_LINKED_MODULE_CALLS = (
    "ptr @calloc(i64, i64)",
    "void @free(ptr)",
    "ptr @memcpy(ptr, ptr, i64)",
    "i32 @atexit(ptr)",
    "ptr @__cudaRegisterFatBinary(ptr)",
    "void @__cudaUnregisterFatBinary(ptr)",
)


def prepare(ir: str, fatbin: bytes, ptx: str, relocatable: bool) -> str:
    """`ir` was made with a stand-in for the fatbin, so that the two passes could run side by side."""
    # Constructors of the program's own globals may launch kernels, so registration comes before them.
    ir = ir.replace("i32 65535, ptr @__cuda_module_ctor,", "i32 101, ptr @__cuda_module_ctor,")
    ir = managed_variables.redirect(ir)
    stand_in = _FATBIN.search(ir)
    if stand_in is None:  # the file has no kernel and no device variable
        return ir
    contents = fatbin.decode("latin-1").translate(_ESCAPES)
    definition = f'{stand_in[1]} = private constant [{len(fatbin)} x i8] c"{contents}"{stand_in[2]}'
    if relocatable:
        ir = _add_markers(_register_as_linked(ir, stand_in[1]), ptx)
    return ir.replace(stand_in[0], definition)


def _register_as_linked(ir: str, fatbin_name: str) -> str:
    # These two are for nvcc's device link. Their names come from the source's path, and so can clash.
    ir = re.sub(r"(?m)^(@__fatbinwrap\w+ = |declare void @__cudaRegisterLinkedBinary).*\n", "", ir)
    ir = re.sub(r"@__cudaRegisterLinkedBinary\w+", "@pobi.register_linked", ir)
    ir += f'@pobi.fatbin = internal constant ptr {fatbin_name}, section "pobi_fatbins", align 8\n'
    return declare(_keep(ir, "@pobi.fatbin"), _LINKED_MODULE_CALLS) + _LINKED_MODULE


def _add_markers(ir: str, ptx: str) -> str:
    lines, imports = [], []
    for name, linkage in linked_symbols(ptx).items():
        marker = f'@"{name}.device"'
        if linkage is Linkage.EXTERN:
            imports.append(f"ptr {marker}")
        value = "" if linkage is Linkage.EXTERN else " 0"
        lines.append(f"{marker} = {_MARKER_LINKAGE[linkage]} constant i8{value}\n")
    lines.append(f"@pobi.imports = internal constant [{len(imports)} x ptr] [{', '.join(imports)}]\n")
    return _keep(ir + "".join(lines), "@pobi.imports")


def _keep(ir: str, name: str) -> str:
    """Neither the optimiser nor the linker's garbage collection will drop this global."""
    return append_to_array(ir, "@llvm.used", "ptr", name, ', section "llvm.metadata"')
