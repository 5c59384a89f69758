"""Parses a variable's initialiser into bytes and the addresses that linking must fill in."""

import math

from pobi.ptx import limits
from pobi.ptx.datatypes import DataType
from pobi.ptx.expressions import parse_expression, parse_integer, parse_literal, to_constant
from pobi.ptx.source import quote
from pobi.ptx.syntax import AddressField, VariableDeclaration
from pobi.ptx.tokens import Tokens, is_name

_BYTE_OF_MASK = {0xFF << 8 * byte: byte for byte in range(8)}


def parse_initializer(tokens: Tokens, variable: VariableDeclaration) -> None:
    """Read what follows the `=`. An array of open size takes the size of its initialiser."""
    if variable.space not in ("global", "const") or variable.type is None or variable.type.size > 8:
        raise tokens.invalid(
            f"{quote(variable.name)} cannot have an initialiser; "
            "only .global and .const numbers of up to 64 bits can"
        )
    shape = variable.dimensions + ([variable.vector_length] if variable.vector_length > 1 else [])
    reader = _Reader(tokens, variable, variable.type)
    if not shape:
        reader.read_scalar(0)
    else:
        length = reader.read_list(0, shape)
        if shape[0] == 0:
            variable.dimensions[0] = length
    variable.data = bytes(reader.data)


class _Reader:
    def __init__(self, tokens: Tokens, variable: VariableDeclaration, type: DataType) -> None:
        self.data = bytearray()
        self._tokens = tokens
        self._variable = variable
        self._type = type

    def read_list(self, offset: int, shape: list[int]) -> int:
        """Read one pair of braces, and return how many items it held."""
        tokens = self._tokens
        if len(shape) == 1 and tokens.next[0] == "{" and tokens.next != "{":
            return self._read_table(offset, shape[0])
        stride = math.prod(shape[1:]) * self._type.size
        length = 0
        tokens.expect("{")
        while not tokens.accept("}"):
            if length:
                tokens.expect(",")
            self._check_length(length + 1, shape[0])
            if len(shape) == 1:
                self.read_scalar(offset + length * stride)
            else:
                self.read_list(offset + length * stride, shape[1:])
            length += 1
        return length

    def read_scalar(self, offset: int) -> None:
        tokens = self._tokens
        if tokens.next[0].isdigit() and tokens.after_next == "(":
            self._read_masked(offset)
        elif self._at_symbol():
            self._read_address(offset, self._type.size, first_byte=0)
        else:
            bits = to_constant(parse_expression(tokens), self._type.storage).bits
            self._put(offset, bits.to_bytes(self._type.size, "little"))

    def _read_table(self, offset: int, capacity: int) -> int:
        numbers = list(map(int, self._tokens.next[1:-1].split(",")))
        self._check_length(len(numbers), capacity)
        self._tokens.take()
        size = self._type.size
        if size == 1 and max(numbers) < 256:
            self._put(offset, bytes(numbers))
        else:
            constants = (to_constant(number, self._type.storage) for number in numbers)
            self._put(offset, b"".join(constant.bits.to_bytes(size, "little") for constant in constants))
        return len(numbers)

    def _read_masked(self, offset: int) -> None:
        """Read `0xFF00(value)`, which picks one byte of an address or a number."""
        tokens = self._tokens
        mask = parse_literal(tokens)
        if not isinstance(mask, int) or mask not in _BYTE_OF_MASK:
            raise tokens.invalid("a mask must pick exactly one byte; write one such as 0xFF00")
        tokens.expect("(")
        if self._at_symbol():
            self._read_address(offset, 1, _BYTE_OF_MASK[mask])
        else:
            self._put(offset, bytes([(parse_integer(tokens) & mask) >> 8 * _BYTE_OF_MASK[mask]]))
        tokens.expect(")")

    def _at_symbol(self) -> bool:
        return is_name(self._tokens.next) and self._tokens.next != "WARP_SZ"

    def _read_address(self, offset: int, size: int, first_byte: int) -> None:
        tokens = self._tokens
        symbol = tokens.name()
        generic = symbol == "generic" and tokens.accept("(")
        if generic:
            symbol = tokens.name()
            tokens.expect(")")
        addend = parse_integer(tokens) if tokens.next in ("+", "-") else 0
        self._variable.address_fields.append(AddressField(offset, symbol, addend, generic, size, first_byte))
        self._put(offset, bytes(size))

    def _put(self, offset: int, content: bytes) -> None:
        if offset + len(content) > limits.INITIALIZER_BYTES:
            raise self._tokens.invalid(
                f"the initialiser of {quote(self._variable.name)} spans over "
                f"{limits.INITIALIZER_BYTES} bytes; copy the data in from the host instead"
            )
        source = self._tokens.source
        source.gap_bytes += offset - len(self.data)
        if source.gap_bytes > limits.INITIALIZER_GAP_BYTES:
            raise self._tokens.invalid(
                f"short rows in initialisers leave over {limits.INITIALIZER_GAP_BYTES} bytes to fill; "
                "copy the data in from the host instead"
            )
        self.data += bytes(offset - len(self.data))
        self.data += content

    def _check_length(self, length: int, capacity: int) -> None:
        if capacity and length > capacity:
            raise self._tokens.invalid(
                f"{quote(self._variable.name)} has room for {capacity} items here but is given more; "
                "enlarge it or shorten the initialiser"
            )
