"""printf and assert, which leave records in `GpuMessages` for the host to format."""

from typing import NamedTuple

from pobi.ir.builder import Builder
from pobi.ir.flow import choose, do_while, only_if, repeat
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Ordering, Space, Type
from pobi.targets.gpu import abi
from pobi.targets.gpu.fields import launch_field

_GLOBAL = Attrs(space=Space.GLOBAL)
_COUNT = Attrs(space=Space.GLOBAL, ordering=Ordering.RELAXED)
_ZERO, _UNLIMITED = Const(Type.I32, 0), Const(Type.I32, -1)
_NULL = Const(Type.I64, 0)
_TRUE, _FALSE = Const(Type.PRED, 1), Const(Type.PRED, 0)
_WORD_SIZE = 8


def report_assertion(code: Builder, operands: list[Value]) -> Value:
    number = code.op(Op.ATOMIC, _field(code, "failures"), Const(Type.I64, 1), attrs=_COUNT)
    with only_if(code, code.op(Op.ULT, number, abi.KEPT_ASSERTIONS)):
        slot = code.op(
            Op.ADD, _field(code, "assertions"), code.op(Op.MUL, number, len(operands) * _WORD_SIZE)
        )
        for position, operand in enumerate(operands):
            code.emit(Op.STORE, [code.op(Op.ADD, slot, position * _WORD_SIZE), operand], attrs=_GLOBAL)
    return _NULL


def printf(code: Builder, operands: list[Value]) -> Value:
    """The record is written twice: to nowhere, to find its size, and then to the room reserved for it."""
    format, arguments = operands

    def write(number: Value, state: list[Value]) -> list[Value]:
        record = _Record(code, start=state[0], room=state[1])
        size = record.copy(Const(Type.I64, _WORD_SIZE), format, _UNLIMITED, _TRUE)
        size, count = _FormatReader(code, record, arguments).run(format, size)
        place = choose(code, code.op(Op.EQ, number, 0), lambda: _reserve(code, size), lambda: state[:2])
        return [*place, count]

    def write_twice() -> list[Value]:
        return [code.resize(repeat(code, Const(Type.I32, 2), [_NULL, _NULL, _ZERO], write)[2], Type.I64)]

    return choose(code, code.op(Op.EQ, format, 0), lambda: [Const(Type.I64, -1)], write_twice)[0]


def _field(code: Builder, name: str) -> Value:
    return code.op(Op.ADD, launch_field(code, "messages"), getattr(abi.GpuMessages, name).offset)


def _reserve(code: Builder, size: Value) -> list[Value]:
    """A record's address and room, which is none if the buffer is full."""
    padded = _aligned(code, size, Const(Type.I64, _WORD_SIZE))
    offset = code.op(Op.ATOMIC, _field(code, "used"), padded, attrs=_COUNT)
    start = code.op(Op.ADD, code.op(Op.ADD, launch_field(code, "messages"), abi.MESSAGES_SIZE), offset)
    capacity = code.op(Op.LOAD, _field(code, "capacity"), to=Type.I64, attrs=_GLOBAL)
    fits = code.op(Op.ULE, code.op(Op.ADD, offset, padded), capacity)
    with only_if(code, fits):
        code.emit(Op.STORE, [start, size], attrs=_GLOBAL)
    return [start, code.op(Op.SELECT, fits, size, 0)]


def _aligned(code: Builder, value: Value, align: Value) -> Value:
    mask = code.op(Op.SUB, align, 1)
    return code.op(Op.AND, code.op(Op.ADD, value, mask), code.invert(mask))


class _Record:
    """Each method takes the size so far, and gives the new one."""

    def __init__(self, code: Builder, start: Value, room: Value) -> None:
        self._code = code
        self._start = start
        self._room = room

    def put(self, size: Value, byte: Value) -> Value:
        code = self._code
        with only_if(code, code.op(Op.ULT, size, self._room)):
            code.emit(Op.STORE, [code.op(Op.ADD, self._start, size), byte], attrs=_GLOBAL)
        return code.op(Op.ADD, size, 1)

    def copy(self, size: Value, source: Value, limit: Value, is_text: Value) -> Value:
        """Up to `limit` bytes, or the end of a text, and then a zero."""
        code = self._code

        def copy_byte(state: list[Value]) -> tuple[Value, list[Value]]:
            count, size = state
            is_inside = code.op(Op.ULT, count, limit)
            address = code.op(Op.ADD, source, code.resize(count, Type.I64))
            [byte] = choose(
                code, is_inside, lambda: [_load(code, address, Type.I8)], lambda: [Const(Type.I8, 0)]
            )
            ends_text = code.op(Op.AND, is_text, code.op(Op.EQ, byte, 0))
            goes_on = code.op(Op.AND, is_inside, code.invert(ends_text))
            return goes_on, [code.op(Op.ADD, count, 1), self.put(size, byte)]

        return do_while(code, [_ZERO, size], copy_byte)[1]


class _Reading(NamedTuple):
    cursor: Value  # in the format
    offset: Value  # in the arguments
    taken: Value  # how many arguments
    size: Value  # of the record
    in_conversion: Value
    is_long: Value
    precision: Value  # unlimited until a point is read


class _FormatReader:
    """Follows the format a letter at a time, and copies each argument that it names."""

    def __init__(self, code: Builder, record: _Record, arguments: Value) -> None:
        self._code = code
        self._record = record
        self._arguments = arguments

    def run(self, format: Value, size: Value) -> tuple[Value, Value]:
        """Gives the record's size and the number of arguments."""
        start = _Reading(format, _NULL, _ZERO, size, _FALSE, _FALSE, _UNLIMITED)
        end = _Reading(*do_while(self._code, start, lambda state: self._step(_Reading(*state))))
        return end.size, end.taken

    def _step(self, state: _Reading) -> tuple[Value, list[Value]]:
        code = self._code
        letter = code.resize(_load(code, state.cursor, Type.I8), Type.I32)
        takes_argument = self._all(
            state.in_conversion,
            self._is_in(letter, "*", "AEFGXacdefgiopsux"),
            code.op(Op.NE, self._arguments, 0),
        )
        taken = choose(code, takes_argument, lambda: self._take(state, letter), lambda: state)
        return code.op(Op.NE, letter, 0), list(self._advance(_Reading(*taken), letter))

    def _advance(self, state: _Reading, letter: Value) -> _Reading:
        code, inside = self._code, state.in_conversion
        is_length = self._is_in(letter, "Ljltz")
        is_modifier = code.op(Op.OR, is_length, self._is_in(letter, " #*+-.0123456789", "h"))
        digit = code.op(Op.SUB, letter, ord("0"))
        extends_precision = self._all(code.op(Op.ULT, digit, 10), code.op(Op.NE, state.precision, _UNLIMITED))
        longer = code.op(Op.ADD, code.op(Op.MUL, state.precision, 10), digit)
        precision = code.op(Op.SELECT, extends_precision, longer, state.precision)
        precision = code.op(Op.SELECT, code.op(Op.EQ, letter, ord(".")), _ZERO, precision)
        return state._replace(
            cursor=code.op(Op.ADD, state.cursor, 1),
            in_conversion=code.op(Op.SELECT, inside, is_modifier, code.op(Op.EQ, letter, ord("%"))),
            is_long=self._all(inside, code.op(Op.OR, state.is_long, is_length)),
            precision=code.op(Op.SELECT, inside, precision, _UNLIMITED),
        )

    def _take(self, state: _Reading, letter: Value) -> _Reading:
        code = self._code
        is_long = self._all(state.is_long, code.op(Op.NE, letter, ord("c")))
        is_wide = code.op(Op.OR, is_long, self._is_in(letter, "AEFGaefgps"))
        width = code.op(Op.SELECT, is_wide, 8, 4, to=Type.I64)
        offset = _aligned(code, state.offset, width)
        address = code.op(Op.ADD, self._arguments, offset)
        is_string = code.op(Op.EQ, letter, ord("s"))
        [text] = choose(code, is_string, lambda: [_load(code, address, Type.I64)], lambda: [_NULL])
        is_text = code.op(Op.NE, text, 0)
        size = self._record.put(state.size, code.op(Op.SELECT, is_text, 0, code.resize(width, Type.I8)))
        limit = code.op(Op.SELECT, is_text, state.precision, code.resize(width, Type.I32))
        size = self._record.copy(size, code.op(Op.SELECT, is_text, text, address), limit, is_text)
        is_precision = self._all(code.op(Op.EQ, letter, ord("*")), code.op(Op.EQ, state.precision, 0))
        return state._replace(
            offset=code.op(Op.ADD, offset, width),
            taken=code.op(Op.ADD, state.taken, 1),
            size=size,
            precision=code.op(Op.SELECT, is_precision, _load(code, address, Type.I32), state.precision),
        )

    def _is_in(self, letter: Value, *groups: str) -> Value:
        """Each group's letters lie within 64 of each other, so one word holds the set."""
        code = self._code
        found: Value = _FALSE
        for group in groups:
            first = min(map(ord, group))
            members = Const(Type.I64, sum(1 << (ord(member) - first) for member in group))
            position = code.resize(code.op(Op.SUB, letter, first), Type.I64)
            found = code.op(
                Op.OR, found, code.op(Op.NE, code.op(Op.AND, code.op(Op.LSHR, members, position), 1), 0)
            )
        return found

    def _all(self, first: Value, *others: Value) -> Value:
        for other in others:
            first = self._code.op(Op.AND, first, other)
        return first


def _load(code: Builder, address: Value, type: Type) -> Value:
    return code.op(Op.LOAD, address, to=type)
