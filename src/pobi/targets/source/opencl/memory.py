"""Prints loads, stores, atomic operations and fences.

CUDA programs read memory as another type than they wrote, so every access is through a `may_alias` type.
"""

from pobi.ir.nodes import Const, Instr
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Combine, Ordering, Scope, Space, Type
from pobi.targets.source.expressions import Expression, call, cast, infix
from pobi.targets.source.opencl.features import Features
from pobi.targets.source.opencl.library import Library, type_name
from pobi.targets.source.opencl.orderings import is_written_as_atomic
from pobi.targets.source.opencl.strides import Strides

_QUALIFIERS = {Space.GLOBAL: "global", Space.SHARED: "local", Space.LOCAL: "private", Space.PARAM: "private"}
# The byte pointers that the kernel's opening lines define.
BASES = {Space.SHARED: "shared", Space.LOCAL: "stack", Space.PARAM: "parameters"}
_FETCHES = {
    Combine.ADD: "add",
    Combine.AND: "and",
    Combine.OR: "or",
    Combine.XOR: "xor",
    Combine.SMIN: "min",
    Combine.UMIN: "min",
    Combine.SMAX: "max",
    Combine.UMAX: "max",
}


def has_atomic(instr: Instr) -> bool:
    type, combine = instr.result.type, instr.attrs.combine
    return type in (Type.I32, Type.I64) and (combine in _FETCHES or combine is Combine.EXCHANGE)


class Memory:
    def __init__(self, features: Features, library: Library, strides: Strides) -> None:
        self._displacements = strides.displacements
        self._features = features
        self._library = library

    def fence(self, instr: Instr) -> Expression:
        return call(self._ordered("fence", None, order=instr.attrs.ordering, scope=instr.attrs.scope))

    def access(self, instr: Instr, type: Type, address: Expression, values: list[Expression]) -> Expression:
        """`type` is the one that the values are held in."""
        if instr.op in (Op.ATOMIC, Op.COMPARE_SWAP):
            return call(self._atomic(instr, type), self._pointer(instr, type_name(type), address), *values)
        length = len(instr.results or values)
        whole = type_name(type) + str(length) * (length > 1)
        if length > 1 and values:
            values = [call(f"({whole})", *values)]
        if is_written_as_atomic(instr, self._features):
            return self._coherent(instr, INT_OF_WIDTH[type.bits * length], whole, address, values)
        place = Expression("*" + self._pointer(instr, self._pointee(instr, type, length), address).text)
        return infix(place, "=", Expression(values[0].text)) if values else place

    def _coherent(
        self, instr: Instr, word: Type, whole: str, address: Expression, values: list[Expression]
    ) -> Expression:
        function = self._ordered(str(instr.op), word, space="global", scope=instr.attrs.scope)
        pointer = self._pointer(instr, type_name(word), address)
        if values:
            return call(function, pointer, call(f"as_{type_name(word)}", values[0]))
        return call(f"as_{whole}", call(function, pointer))

    def _pointee(self, instr: Instr, type: Type, length: int) -> str:
        is_weak = instr.attrs.ordering is Ordering.WEAK
        if length == 1:
            name = self._library.use("any", type)
        else:
            # Programs count on an ordered vector being one access, which it can be only if it is aligned.
            alignment = type.size if is_weak else type.size * length
            name = self._library.use("vector", type, length=str(length), alignment=str(alignment))
        return name if is_weak and not self._may_be_repeated(instr) else f"volatile {name}"

    def _may_be_repeated(self, instr: Instr) -> bool:
        """PoCL 7 would then see later stores. It adds barriers of its own, so any kernel is at risk."""
        may_change = instr.attrs.space is not Space.PARAM and not instr.attrs.invariant
        return self._features.repeats_loads and instr.op is Op.LOAD and may_change

    def _pointer(self, instr: Instr, pointee: str, address: Expression) -> Expression:
        space = instr.attrs.space
        stride, offset = self._displacements.get(instr, (0, 0))
        terms = [f"(long)get_local_id(0) * {stride}"] * bool(stride) + [str(offset)] * bool(offset)
        if space is not Space.GLOBAL:
            # The parts may be negative or lie outside the array, so they are added up first.
            within = Expression(" + ".join([f"(long)(int){address.operand}", *terms]), bool(terms))
            is_plain = isinstance(instr.args[0], Const) and not terms
            address = infix(Expression(BASES[space]), "+", address if is_plain else within)
        elif terms:
            address = Expression(" + ".join([cast("global uchar *", address).text, *terms]), True)
        return cast(f"{_QUALIFIERS[space]} {pointee} *", address)

    def _atomic(self, instr: Instr, type: Type) -> str:
        space, combine = instr.attrs.space, instr.attrs.combine
        where = {
            "space": _QUALIFIERS[space],
            "scope": Scope.BLOCK if space is Space.SHARED else instr.attrs.scope,
        }
        if instr.op is Op.COMPARE_SWAP:
            return self._ordered("compare_swap", type, **where)
        if combine is Combine.EXCHANGE:
            return self._ordered("exchange", type, **where)
        operand = type_name(type, signed=combine in (Combine.SMIN, Combine.SMAX))
        return self._ordered("fetch", type, operation=_FETCHES[combine], operand=operand, **where)

    def _ordered(self, template: str, type: Type | None, **words: str) -> str:
        self._library.use("memory_model")
        return self._library.use(template, type, **words)
