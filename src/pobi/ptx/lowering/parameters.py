"""Keeps the .param variables of calls in registers, so that they become SSA arguments and results.

A parameter is cut into words by its size alone: 8-byte words, then one each of 4, 2 and 1 bytes
as needed. Caller and callee therefore agree, however each declares it. A parameter whose address
is taken lives in local memory instead, and is copied there word by word.

An array of open size, which holds variadic arguments, is passed as the local address of a copy.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Attrs, Const, Value, Variable
from pobi.ir.ops import Op
from pobi.ir.types import INT_OF_WIDTH, Space, Type
from pobi.ptx import limits
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.packing import as_integer, extract, place
from pobi.ptx.source import quote
from pobi.ptx.syntax import Register, VariableDeclaration

_LOCAL = Attrs(space=Space.LOCAL)
_LARGEST_CLEARED = 1024  # clearing is only for speed, and costs time for each word


@lru_cache(maxsize=64)
def _layout(size: int) -> dict[int, Type]:
    """The type of the word at each offset."""
    words = {}
    offset = 0
    for type in (Type.I64, Type.I32, Type.I16, Type.I8):
        while offset + type.size <= size:
            words[offset] = type
            offset += type.size
    return words


def word_types(formal: VariableDeclaration) -> list[Type]:
    if formal.is_open_array:
        return [Type.I32]
    if formal.space == "reg" and formal.type is not None:
        storage = formal.type.storage
        return [INT_OF_WIDTH.get(storage.bits, Type.PRED)] * (formal.size // storage.size)
    return list(_layout(formal.size).values())


def all_word_types(formals: Sequence[VariableDeclaration]) -> list[Type]:
    return [type for formal in formals for type in word_types(formal)]


def count_words(code: Emitter, count: int) -> None:
    code.call_words += count
    if code.call_words > limits.CALL_WORDS:
        raise InvalidPtxError(
            f"the function's calls pass over {limits.CALL_WORDS} words; pass pointers instead"
        )


def read_words(code: Emitter, parameter: VariableDeclaration) -> list[Value]:
    return [load_parameter(code, parameter, offset, type) for offset, type in _layout(parameter.size).items()]


def write_words(code: Emitter, parameter: VariableDeclaration, words: Sequence[Value]) -> None:
    for offset, word in zip(_layout(parameter.size), words, strict=True):
        store_parameter(code, parameter, offset, word)


def copy_to_local_memory(code: Emitter, parameter: VariableDeclaration) -> Value:
    name = f"arguments.{len(code.function.locals)}"
    copy = Variable(name, Space.LOCAL, parameter.size, max(parameter.align, 8))
    code.function.locals.append(copy)
    count_words(code, len(word_types(parameter)))
    address = code.op(Op.ADDRESS, to=Type.I32, attrs=Attrs(variable=copy))
    for offset, word in zip(_layout(parameter.size), read_words(code, parameter), strict=True):
        code.emit(Op.STORE, [code.displace(address, offset), word], attrs=_LOCAL)
    return address


def clear_parameter(code: Emitter, parameter: VariableDeclaration) -> None:
    """Without this, the padding of an argument would be carried around any loop that holds the call."""
    if parameter not in code.body.addressed and parameter.size <= _LARGEST_CLEARED:
        write_words(code, parameter, [Const(type, 0) for type in _layout(parameter.size).values()])


def load_parameter(code: Emitter, parameter: VariableDeclaration, offset: int, type: Type) -> Value:
    _check_bounds(parameter, offset, type)
    if parameter in code.body.addressed:
        return code.emit(Op.LOAD, [_local_address(code, parameter, offset)], [type], _LOCAL).result
    integer = INT_OF_WIDTH[type.bits]
    pieces = []
    for start, word in _overlapping_words(code, parameter, offset, type.size):
        value = code.read(word, word.type)
        if start <= offset:
            pieces.append(extract(code, value, 8 * (offset - start), integer))
        else:
            pieces.append(place(code, value, 8 * (start - offset), integer))
    loaded = pieces[0]
    for piece in pieces[1:]:
        loaded = code.op(Op.OR, loaded, piece)
    return code.bitcast(loaded, type)


def store_parameter(code: Emitter, parameter: VariableDeclaration, offset: int, value: Value) -> None:
    _check_bounds(parameter, offset, value.type)
    if parameter in code.body.addressed:
        code.emit(Op.STORE, [_local_address(code, parameter, offset), value], attrs=_LOCAL)
        return
    bits = as_integer(code, value)
    for start, word in _overlapping_words(code, parameter, offset, value.type.size):
        if start <= offset:
            piece = place(code, bits, 8 * (offset - start), word.type)
            mask = bits.type.all_ones << 8 * (offset - start)
        else:
            piece = extract(code, bits, 8 * (start - offset), word.type)
            mask = bits.type.all_ones >> 8 * (start - offset)
        if ~mask & word.type.all_ones:
            piece = code.op(Op.OR, code.op(Op.AND, code.read(word, word.type), ~mask), piece)
        code.write(word, piece)


def _overlapping_words(
    code: Emitter, parameter: VariableDeclaration, offset: int, size: int
) -> Iterator[tuple[int, Register]]:
    layout = _layout(parameter.size)
    registers = code.parameter_words.setdefault(parameter, {})
    for start in range(offset - offset % 8, offset + size):
        if start in layout and start + layout[start].size > offset:
            if start not in registers:
                registers[start] = Register(parameter.name, layout[start])
            yield start, registers[start]


def _local_address(code: Emitter, parameter: VariableDeclaration, offset: int) -> Value:
    variable = code.symbols.variable(parameter, code.function)
    return code.displace(code.op(Op.ADDRESS, to=Type.I32, attrs=Attrs(variable=variable)), offset)


def _check_bounds(parameter: VariableDeclaration, offset: int, type: Type) -> None:
    if not 0 <= offset <= parameter.size - type.size:
        raise InvalidPtxError(
            f"it reaches outside the {parameter.size} bytes of {quote(parameter.name)}; "
            "correct the offset or the type"
        )
