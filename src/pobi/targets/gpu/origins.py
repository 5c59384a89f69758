"""Works out which generic addresses can only be global, shared or local, so that their accesses are direct.

An integer that owes nothing to a `to_generic` of shared or local memory can only address global memory.
"""

from enum import Enum, auto

from pobi.ir.cfg import reverse_postorder
from pobi.ir.nodes import Cell, Const, Function, Instr, Value
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.types import Space, Type

PRIVATE_SPACES = (Space.SHARED, Space.LOCAL)


class _Origin(Enum):
    PLAIN = auto()  # a number, or a global address
    SHARED = auto()
    LOCAL = auto()
    ANY = auto()


_ORIGIN_OF = {Space.SHARED: _Origin.SHARED, Space.LOCAL: _Origin.LOCAL}
_SPACE_OF = {
    _Origin.PLAIN: Space.GLOBAL,
    _Origin.SHARED: Space.SHARED,
    _Origin.LOCAL: Space.LOCAL,
    _Origin.ANY: Space.GENERIC,
}
_WRITABLE = frozenset({Space.GLOBAL, *PRIVATE_SPACES})


class Origins:
    def __init__(self, function: Function) -> None:
        # The spaces that the kernel makes generic addresses of.
        self.exposed = {i.attrs.space for i in function.instructions() if i.op is Op.TO_GENERIC}
        self._origins: dict[Value | Cell, _Origin] = {}
        # The spaces that may hold such an address, or a part of one.
        self._holders: set[Space] = set()
        self._unsettled = not self.exposed.isdisjoint(PRIVATE_SPACES)
        order = reverse_postorder(function.entry)
        while self._unsettled:
            self._unsettled = False
            for block in order:
                for instr in block.instrs:
                    self._visit(instr)

    def space(self, address: Value) -> Space:
        """GENERIC if it depends on the run."""
        return _SPACE_OF[self._origin(address)]

    def _origin(self, value: Value | Cell) -> _Origin:
        return _Origin.PLAIN if isinstance(value, Const) else self._origins.get(value, _Origin.PLAIN)

    def _visit(self, instr: Instr) -> None:
        for edge in instr.edges:
            for param, arg in zip(edge.target.params, edge.args, strict=True):
                self._widen(param, self._origin(arg))
        if instr.op in MEMORY_ACCESSES or instr.attrs.fragment is not None:
            origin = self._access(instr)
        elif instr.op is Op.SET:
            assert instr.attrs.cell is not None
            self._widen(instr.attrs.cell, self._origin(instr.args[0]))
            return
        else:
            origin = self._computed(instr)
        for result in instr.results:
            self._widen(result, _Origin.PLAIN if result.type is Type.PRED else origin)

    def _widen(self, holder: Value | Cell, origin: _Origin) -> None:
        old = self._origins.get(holder)
        new = self._origins[holder] = origin if old in (None, origin) else _Origin.ANY
        self._unsettled |= new is not old

    def _access(self, instr: Instr) -> _Origin:
        space = self.space(instr.args[0]) if instr.attrs.space is Space.GENERIC else instr.attrs.space
        spaces = _WRITABLE if space is Space.GENERIC else {space}
        if any(self._origin(arg) is not _Origin.PLAIN for arg in instr.args[1:]):
            self._unsettled |= not self._holders.issuperset(spaces)
            self._holders.update(spaces)
        return _Origin.PLAIN if self._holders.isdisjoint(spaces) else _Origin.ANY

    def _computed(self, instr: Instr) -> _Origin:
        origins = [self._origin(arg) for arg in instr.args]
        match instr.op:
            case Op.TO_GENERIC:
                return _ORIGIN_OF.get(instr.attrs.space, _Origin.PLAIN)
            case Op.FROM_GENERIC:
                return _Origin.PLAIN
            case Op.GET:
                assert instr.attrs.cell is not None
                return self._origin(instr.attrs.cell)
            case Op.SELECT:
                return origins[1] if origins[1] is origins[2] else _Origin.ANY
        addresses = [origin for origin in origins if origin is not _Origin.PLAIN]
        if not addresses:
            return _Origin.PLAIN
        return addresses[0] if len(addresses) == 1 and _displaces(instr, origins) else _Origin.ANY


def _displaces(instr: Instr, origins: list[_Origin]) -> bool:
    """Whether the result stays near the one operand that is an address."""
    operand = instr.args[-1]
    match instr.op:
        case Op.ADD:
            return True
        case Op.SUB:
            return origins[1] is _Origin.PLAIN
        case Op.OR:
            return isinstance(operand, Const) and operand.bits >> 32 == 0
        case Op.AND:
            return isinstance(operand, Const) and operand.signed >> 32 == -1
    return False
