"""Leaves accesses to global, shared and local memory and to the kernel's argument, and few generic ones.

The constant bank is global memory, and so are the parameters if the kernel takes their address. A generic
address of shared or local memory is its offset under a tag that no real address has. The hardware's own
generic addresses are used only where some access's space is unknown until the kernel runs.
"""

from collections.abc import Sequence

from pobi.ir.builder import Builder
from pobi.ir.flow import choose, expand
from pobi.ir.layout import Layout
from pobi.ir.nodes import Attrs, Const, Function, Instr, Value
from pobi.ir.ops import MEMORY_ACCESSES, Op
from pobi.ir.passes.rewrite import rewrite
from pobi.ir.types import Space, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.fields import is_launch_field, launch_field
from pobi.targets.gpu.origins import PRIVATE_SPACES, Origins

# The upper half of a generic address.
_TAGS = {Space.SHARED: 0x4000_0001, Space.LOCAL: 0x4000_0003}
_INVARIANT = Attrs(space=Space.GLOBAL, invariant=True)
_POINTER_SIZE = 8


def takes_parameter_address(function: Function) -> bool:
    return any(i.op is Op.TO_GENERIC and i.attrs.space is Space.PARAM for i in function.instructions())


def resolve_matrix_accesses(function: Function) -> bool:
    """Their expansion passes addresses between lanes, after which nothing could tell the space."""
    if not any(map(_is_generic_matrix_access, function.instructions())):
        return False
    origins = Origins(function)

    def rule(code: Builder, instr: Instr) -> None:
        space = origins.space(instr.args[0]) if _is_generic_matrix_access(instr) else None
        if space is Space.SHARED:
            instr.args[0] = code.op(Op.FROM_GENERIC, instr.args[0], attrs=Attrs(space=space))
        if space in (Space.SHARED, Space.GLOBAL):
            instr.attrs = instr.attrs._replace(space=space)

    rewrite(function, rule)
    return True


def _is_generic_matrix_access(instr: Instr) -> bool:
    return instr.attrs.fragment is not None and instr.attrs.space is Space.GENERIC


class SpaceLowering:
    def __init__(self, function: Function, has_generic_addresses: bool, parameters_in_memory: int) -> None:
        """`parameters_in_memory` is their size, or 0 if they are part of the argument."""
        self._origins = Origins(function)
        self._parameters_in_memory = parameters_in_memory
        self._is_flat = has_generic_addresses and any(map(self._is_undecided, function.instructions()))

    def run(self, function: Function) -> bool:
        return expand(function, self._lower)

    def _is_undecided(self, instr: Instr) -> bool:
        is_generic_access = _is_access(instr) and instr.attrs.space is Space.GENERIC
        return is_generic_access and self._origins.space(instr.args[0]) is Space.GENERIC

    def _lower(self, code: Builder, instr: Instr) -> Sequence[Value] | None:
        space, variable = instr.attrs.space, instr.attrs.variable
        if variable is not None and variable.space is Space.GLOBAL:
            slot = code.op(Op.ADD, launch_field(code, "globals"), variable.place * _POINTER_SIZE)
            return [code.op(Op.LOAD, slot, to=Type.I64, attrs=_INVARIANT)]
        if variable is not None and variable.space is Space.CONSTANT:
            return [Const(Type.I32, variable.place)]
        if instr.op is Op.TO_GENERIC:
            return [self._to_generic(code, space, instr.args[0])]
        if instr.op is Op.FROM_GENERIC:
            return [self._from_generic(code, space, instr.args[0])]
        if instr.op is Op.IN_SPACE:
            return [self._contains(code, space, instr.args[0])]
        return self._access(code, instr) if _is_access(instr) else None

    def _access(self, code: Builder, instr: Instr) -> Sequence[Value] | None:
        space, address = instr.attrs.space, instr.args[0]
        is_in_memory = space is Space.PARAM and self._parameters_in_memory and not is_launch_field(instr)
        if space is Space.CONSTANT or is_in_memory:
            return _copy(code, instr, self._to_generic(code, space, address), _INVARIANT)
        if space is not Space.GENERIC:
            return None
        if not self._is_undecided(instr):
            return self._access_in(code, instr, self._origins.space(address))
        if self._is_flat:
            return None
        return self._dispatch(code, instr, [each for each in PRIVATE_SPACES if each in self._origins.exposed])

    def _dispatch(self, code: Builder, instr: Instr, candidates: list[Space]) -> Sequence[Value]:
        if not candidates:
            return self._access_in(code, instr, Space.GLOBAL)
        return choose(
            code,
            self._contains(code, candidates[0], instr.args[0]),
            lambda: self._access_in(code, instr, candidates[0]),
            lambda: self._dispatch(code, instr, candidates[1:]),
        )

    def _access_in(self, code: Builder, instr: Instr, space: Space) -> Sequence[Value]:
        address = instr.args[0] if space is Space.GLOBAL else self._from_generic(code, space, instr.args[0])
        return _copy(code, instr, address, instr.attrs._replace(space=space))

    def _to_generic(self, code: Builder, space: Space, offset: Value) -> Value:
        if self._is_flat and space in PRIVATE_SPACES:
            return code.op(Op.TO_GENERIC, offset, attrs=Attrs(space=space))
        return code.op(Op.ADD, _start(code, space), code.resize(offset, Type.I64, signed=True))

    def _from_generic(self, code: Builder, space: Space, address: Value) -> Value:
        if space not in PRIVATE_SPACES:
            return code.resize(code.op(Op.SUB, address, _start(code, space)), Type.I32)
        if self._is_flat:
            return code.op(Op.FROM_GENERIC, address, attrs=Attrs(space=space))
        return code.resize(address, Type.I32)

    def _contains(self, code: Builder, space: Space, address: Value) -> Value:
        if space is Space.GLOBAL:
            shared, local, constant = (
                self._contains(code, other, address) for other in (*PRIVATE_SPACES, Space.CONSTANT)
            )
            return code.invert(code.op(Op.OR, code.op(Op.OR, shared, local), constant))
        if space not in PRIVATE_SPACES:
            offset = code.op(Op.SUB, address, _start(code, space))
            return code.op(Op.ULT, offset, self._size(code, space))
        if (known := self._origins.space(address)) is not Space.GENERIC:
            return Const(Type.PRED, known is space)
        if self._is_flat:
            return code.op(Op.IN_SPACE, address, attrs=Attrs(space=space))
        return code.op(Op.EQ, code.resize(code.op(Op.LSHR, address, 32), Type.I32), _TAGS[space])

    def _size(self, code: Builder, space: Space) -> Value:
        if space is Space.PARAM:
            return Const(Type.I64, self._parameters_in_memory)
        return code.resize(launch_field(code, "constants_size"), Type.I64)


def place(function: Function, shared: Layout) -> bool:
    """The last step, once no pass adds shared variables or reads the launch's fields."""

    def rule(code: Builder, instr: Instr) -> Value | None:
        if instr.attrs.variable is not None:
            return Const(Type.I32, shared.offsets[instr.attrs.variable])
        if instr.op is Op.LOAD and instr.attrs.space is Space.PARAM:
            instr.args[0] = code.op(Op.ADD, instr.args[0], abi.LAUNCH_SIZE)
        return None

    rewrite(function, rule)
    return True


def _is_access(instr: Instr) -> bool:
    return instr.op in MEMORY_ACCESSES or instr.op in (Op.LOAD_MATRIX, Op.STORE_MATRIX)


def _start(code: Builder, space: Space) -> Value:
    if space in PRIVATE_SPACES:
        return Const(Type.I64, _TAGS[space] << 32)
    return launch_field(code, "constants" if space is Space.CONSTANT else "parameters")


def _copy(code: Builder, access: Instr, address: Value, attrs: Attrs) -> list[Value]:
    types = [result.type for result in access.results]
    return code.emit(access.op, [address, *access.args[1:]], types, attrs).results
