"""Loads the texel at whole coordinates, whatever its format."""

from functools import partial, reduce

from pobi.ir.builder import Builder
from pobi.ir.flow import choose
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.lowering.textures.fields import GLOBAL, Fields, element_address

CHANNELS = range(4)


class Texels:
    """One level of a texture. Its fields are loaded here, outside any loop, for later reads to share."""

    def __init__(self, code: Builder, descriptor: Fields, level: Fields) -> None:
        self._code = code
        channel_size, self._channels = descriptor.load_all("channel_size", "channels")
        self._has_words, self._has_bytes = (code.op(Op.EQ, channel_size, size) for size in (4, 1))
        self._conversions = descriptor["conversions"].load_all(*CHANNELS)
        self._present = [code.op(Op.ULT, channel, self._channels) for channel in CHANNELS]
        # A channel that the format lacks reads the last one, and then takes the border's value.
        last = code.op(Op.SUB, self._channels, 1)
        self._places = [code.op(Op.UMIN, last, channel) for channel in CHANNELS]
        self.border = descriptor["border"].load_all(*CHANNELS)
        self._base, self._pitch, self._slice_pitch = level.load_all("base", "pitch", "slice_pitch")

    def load(
        self, indices: list[Value], layer: Value | None, inside: Value, outside: list[Value]
    ) -> list[Value]:
        """The four channels' bits, or `outside` where `inside` is false. A layer must exist."""
        code = self._code
        first = self._first_channel(indices, layer, inside)
        places = [first, *(code.op(Op.ADD, first, code.resize(p, first.type)) for p in self._places[1:])]
        loaded = choose(
            code, self._has_words, partial(self._load, places, Type.I32), partial(self._convert, places)
        )
        valid = [inside, *(code.op(Op.AND, inside, present) for present in self._present[1:])]
        return [code.op(Op.SELECT, *choice) for choice in zip(valid, loaded, outside, strict=True)]

    def _first_channel(self, indices: list[Value], layer: Value | None, inside: Value) -> Value:
        """It has 32 bits within one layer, since processors gather faster with those."""
        code = self._code
        steps = (self._channels, self._pitch)
        terms = [code.op(Op.MUL, index, step) for index, step in zip(indices, steps, strict=False)]
        place = reduce(partial(code.op, Op.ADD), terms)
        depth = indices[2] if len(indices) == 3 else layer
        if depth is not None:
            start = code.op(Op.MUL, code.resize(depth, Type.I64), self._slice_pitch)
            place = code.op(Op.ADD, start, code.resize(place, Type.I64))
        return code.op(Op.SELECT, inside, place, Const(place.type, 0))

    def _load(self, places: list[Value], type: Type) -> list[Value]:
        code = self._code
        addresses = [element_address(code, self._base, place, type.size) for place in places]
        return [code.resize(code.op(Op.LOAD, at, to=type, attrs=GLOBAL), Type.I32) for at in addresses]

    def _convert(self, places: list[Value]) -> list[Value]:
        code = self._code
        narrow = choose(
            code, self._has_bytes, partial(self._load, places, Type.I8), partial(self._load, places, Type.I16)
        )
        return [
            code.op(Op.LOAD, element_address(code, table, bits, 4), to=Type.I32, attrs=GLOBAL)
            for table, bits in zip(self._conversions, narrow, strict=True)
        ]
