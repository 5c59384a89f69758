"""Points the host's references to `__managed__` variables at managed storage.

clang gives the host a shadow of each device variable, which holds nothing. Beside each managed one we put a
*slot*: the address of its storage, once known, and its module's handle. Then

    %5 = load float, ptr getelementptr (float, ptr @x, i64 2)

becomes

    %managed.0 = call ptr @pobi.managed_address(ptr @x.managed)
    %managed.1 = getelementptr float, ptr %managed.0, i64 2
    %5 = load float, ptr %managed.1

A global whose initialiser holds such an address gets it from a constructor.
"""

import itertools
import re
from collections.abc import Iterator

from pobi.toolkit.device_ir import MANAGED_SECTION
from pobi.toolkit.ir_text import NAME, NAME_OR_STRING, append_to_array, declare, outer_groups, split_at_commas

_SHADOW = re.compile(rf"(?m)^({NAME}) = (.*?)\b(?:global|constant) .*{re.escape(MANAGED_SECTION)}")
_GLOBAL = re.compile(rf"({NAME}) = (.*?)\b(?:global|constant) (.*)")
_REGISTRATION = re.compile(rf"@__cudaRegisterVar\(ptr (%\w+), ptr ({NAME}),")
_OPERATOR = re.compile(
    r"\b(getelementptr|ptrtoint|inttoptr|trunc|add|sub|xor)( (inbounds|nu[sw]|nsw|nusw))* $"
)

_HELPERS = """
define internal void @pobi.register_managed(ptr %handle, ptr %slot, ptr %symbol, ptr %name, i32 %is_extern,
                                            i64 %size, i32 %is_constant, i32 %is_global) {
  %field = getelementptr ptr, ptr %slot, i64 1
  store ptr %handle, ptr %field
  call void @__cudaRegisterManagedVar(ptr %handle, ptr %slot, ptr %symbol, ptr %name, i32 %is_extern,
                                      i64 %size, i32 %is_constant, i32 %is_global)
  ret void
}

define internal ptr @pobi.managed_address(ptr %slot) nounwind {
  %known = load atomic ptr, ptr %slot acquire, align 8
  %is_first = icmp eq ptr %known, null
  br i1 %is_first, label %first, label %later
first:
  %field = getelementptr ptr, ptr %slot, i64 1
  %handle = load ptr, ptr %field
  call i8 @__cudaInitModule(ptr %handle)
  %placed = load atomic ptr, ptr %slot acquire, align 8
  ret ptr %placed
later:
  ret ptr %known
}
"""
_HELPER_CALLS = (
    "void @__cudaRegisterManagedVar(ptr, ptr, ptr, ptr, i32, i64, i32, i32)",
    "i8 @__cudaInitModule(ptr)",
)


def redirect(ir: str) -> str:
    if MANAGED_SECTION not in ir:
        return ir
    shadows = dict(_SHADOW.findall(ir))
    rewriter = _Rewriter({name: '@"' + name.strip('@"') + '.managed"' for name in shadows})
    # clang declares this one with the parameters of its HIP namesake.
    ir = re.sub(r"(?m)^declare void @__cudaRegisterManagedVar.*\n", "", ir)
    ir = _REGISTRATION.sub(rewriter.registration, ir)
    ir = rewriter.rewrite_uses(rewriter.defer_initializers(ir))
    slots = "".join(_slot(rewriter.slots[name], linkage.split()) for name, linkage in shadows.items())
    return declare(ir, _HELPER_CALLS) + slots + _HELPERS


def _slot(name: str, shadow_linkage: list[str]) -> str:
    if "external" in shadow_linkage:
        return f"{name} = external global [2 x ptr]\n"
    linkage = "internal" if "internal" in shadow_linkage else "weak hidden"
    return f"{name} = {linkage} global [2 x ptr] zeroinitializer\n"


class _Rewriter:
    def __init__(self, slots: dict[str, str]) -> None:
        self.slots = slots
        self._numbers = itertools.count()

    def registration(self, call: re.Match[str]) -> str:
        if call[2] not in self.slots:
            return call[0]
        return f"@pobi.register_managed(ptr {call[1]}, ptr {self.slots[call[2]]},"

    def defer_initializers(self, ir: str) -> str:
        lines, stores = ir.split("\n"), list[str]()
        for number, line in enumerate(lines):
            found = _GLOBAL.fullmatch(line)
            if found and not found[1].startswith(("@llvm.", "@__clang_")) and self._mentions(found[3]):
                lines[number] = f"{found[1]} = {found[2]}global {found[3]}"
                stores += self._stores(split_at_commas(found[3])[0], found[1])
        if not stores:
            return ir
        lines += ["define internal void @pobi.initialize() {", *stores, "  ret void", "}\n"]
        entry = "{ i32 102, ptr @pobi.initialize, ptr null }"
        return append_to_array("\n".join(lines), "@llvm.global_ctors", "{ i32, ptr, ptr }", entry)

    def _stores(self, typed_value: str, address: str) -> Iterator[str]:
        """Instructions that store the parts of a constant that mention a managed variable."""
        if not typed_value.endswith(("]", "}", ">")):
            yield f"  store {typed_value}, ptr {address}, align 1"
            return
        start, end = outer_groups(typed_value)[-1]
        inside = typed_value[start + 1 : end]
        if typed_value.endswith("}>"):  # a packed structure
            inside = inside[1:-1]
        for index, element in enumerate(split_at_commas(inside)):
            if self._mentions(element):
                place = f"getelementptr ({typed_value[:start].strip()}, ptr {address}, i32 0, i32 {index})"
                yield from self._stores(element, place)

    def rewrite_uses(self, ir: str) -> str:
        lines: list[str] = []
        function_start = 0
        for line in ir.split("\n"):
            if line.startswith("define "):
                function_start = len(lines)
            elif line.startswith("  ") and "#dbg_" not in line and self._mentions(line):
                computed: list[str] = []
                line = self._without_constants(line, computed)
                if " = phi " in line:  # nothing may stand before one in its block
                    lines[function_start] = "\n".join([lines[function_start], *computed])
                else:
                    lines += computed
            lines.append(line)
        return "\n".join(lines)

    def _mentions(self, text: str) -> bool:
        return "@" in text and any(name in self.slots for name in NAME_OR_STRING.findall(text))

    def _without_constants(self, text: str, computed: list[str]) -> str:
        """Replace each constant that rests on a managed variable by an instruction, added to `computed`."""
        for start, end in reversed(outer_groups(text)):
            if not self._mentions(text[start:end]):
                continue
            inside = self._without_constants(text[start + 1 : end], computed)
            if operator := _OPERATOR.search(text, 0, start):
                if operator[1] in ("add", "sub", "xor"):  # as an instruction, it names its type once
                    left, right = split_at_commas(inside)
                    inside = f"{left}, {right.partition(' ')[2]}"
                value = self._compute(operator[0] + inside, computed)
                text = text[: operator.start()] + value + text[end + 1 :]
            else:
                text = text[: start + 1] + inside + text[end:]
        return NAME_OR_STRING.sub(lambda name: self._address(name[0], computed), text)

    def _address(self, name: str, computed: list[str]) -> str:
        if name not in self.slots:
            return name
        return self._compute(f"call ptr @pobi.managed_address(ptr {self.slots[name]})", computed)

    def _compute(self, instruction: str, computed: list[str]) -> str:
        value = f"%managed.{next(self._numbers)}"
        computed.append(f"  {value} = {instruction}")
        return value
