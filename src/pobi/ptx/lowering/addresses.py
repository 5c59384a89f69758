"""What loads, stores and atomics share: address operands, state spaces, scopes and cache hints."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Const, Value
from pobi.ir.types import Scope, Space, Type
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form
from pobi.ptx.lowering.symbols import SPACES
from pobi.ptx.source import quote
from pobi.ptx.syntax import Address, Name, Operand, Register

# Each block is a cluster by itself.
SHARED_SPACES = dict.fromkeys(("shared", "shared::cta", "shared::cluster"), Space.SHARED)
SPACE_MODIFIERS = SPACES | SHARED_SPACES | {"param::entry": Space.PARAM}

# The device contains every cluster, so its scope is strong enough for one.
SCOPES = {"cta": Scope.BLOCK, "cluster": Scope.DEVICE, "gpu": Scope.DEVICE, "sys": Scope.SYSTEM}


def take_operands(form: Form, count: int) -> list[Operand]:
    """The operands, without the cache policy that .L2::cache_hint may add."""
    if form.take("L2::cache_hint"):
        return form.operands(count, count + 1)[:count]
    return form.operands(count)


def as_address(operand: Operand) -> Address:
    """`table[2]` needs no brackets of its own."""
    if isinstance(operand, Name):
        return Address(operand, 0)
    if not isinstance(operand, Address):
        raise InvalidPtxError("it has no address; put one in square brackets")
    return operand


def read_address(code: Emitter, operand: Operand, space: Space) -> tuple[Space, Value]:
    """The space and address to access. A generic access that names a variable uses the variable's space."""
    address = as_address(operand)
    base = address.base
    if base is None:
        return space, Const(space.address_type, address.offset)
    if isinstance(base, Register):
        if base.type not in (Type.I32, Type.I64):
            raise InvalidPtxError(f"{quote(base.name)} cannot hold an address; use a 32- or 64-bit integer")
        value = code.resize(code.read(base, base.type), space.address_type)
        return space, code.displace(value, address.offset)
    own_space, value = code.address_of(base)
    if space not in (own_space, Space.GENERIC):
        raise InvalidPtxError(f"{quote(base.text)} is in another state space; name that one")
    return own_space, code.displace(value, address.offset)
