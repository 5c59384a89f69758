"""Addressing and filtering (CUDA C++ Programming Guide, "Texture Fetching").

A *tap* is one texel that contributes to a result. Filtering loops over its taps, and point sampling is
the same loop run once, so that a read holds only one copy of the code that loads a texel.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

from pobi.ir.builder import Builder, constant
from pobi.ir.flow import choose, repeat
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Rounding, Type
from pobi.ptx.lowering.textures.cubemaps import FACES, Projection, cross_edges
from pobi.ptx.lowering.textures.fields import Fields
from pobi.ptx.lowering.textures.operands import Place
from pobi.ptx.lowering.textures.texels import CHANNELS, Texels

_ZERO, _HALF, _ONE = (constant(Type.F32, number) for number in (0.0, 0.5, 1.0))
_NO_BITS = Const(Type.I32, 0)
# Floats of this size are 1/256 apart, so adding it rounds a weight to the guide's 8 fractional bits.
_WEIGHT_ROUNDER = 32768.0
# `tld4` gives its taps anticlockwise from the lower left.
_GATHER_STEPS = ((0, 1), (1, 1), (1, 0), (0, 0))


@dataclass(frozen=True)
class Read:
    place: Place
    is_cube: bool
    gives_floats: bool  # nothing else is filtered
    offsets: list[Value] | None  # in texels
    reference: Value | None  # for depth textures


class Sampler:
    """Results are the bits of four channels."""

    def __init__(self, code: Builder, read: Read) -> None:
        self._code = code
        self._read = read
        self._descriptor = read.place.descriptor
        self._coordinates = read.place.coordinates
        self._cube = Projection(code, self._coordinates) if read.is_cube else None
        if self._cube:
            self._coordinates = self._cube.coordinates

    def at_base(self) -> list[Value]:
        return self._in_level(self._descriptor["levels"][0])

    def at_level(self, detail: Value) -> list[Value]:
        code, descriptor = self._code, self._descriptor
        bias, lowest, highest = descriptor.load_all("level_bias", "min_level", "max_level")
        detail = code.op(Op.FMIN, code.op(Op.FMAX, code.op(Op.FADD, detail, bias), lowest), highest)
        if not self._read.gives_floats:
            nearest, _ = _split(code, code.op(Op.FADD, detail, _HALF))
            return self._in_level(descriptor["levels"][nearest])
        linear = descriptor["linear_between_levels"].is_set()
        first, fraction = _split(code, code.op(Op.FADD, detail, code.op(Op.SELECT, linear, _ZERO, _HALF)))
        last = code.op(Op.SUB, descriptor["level_count"].load(), 1)

        def sample(steps: list[Value]) -> list[Value]:
            level = code.op(Op.UMIN, code.op(Op.ADD, first, steps[0]), last)
            return self._in_level(descriptor["levels"][level])

        return _interpolate(code, linear, [fraction], sample)

    def detail_of(self, gradients: list[list[Value]]) -> Value:
        """The level at which the longer of the gradients is one texel."""
        code = self._code
        axes = self._descriptor["levels"][0]["axes"]
        squares = []
        for gradient in gradients:
            square: Value = _ZERO
            for axis, slope in enumerate(self._cube.gradient(gradient) if self._cube else gradient):
                texels = code.op(Op.FMUL, slope, axes[axis]["scale"].load())
                square = code.op(Op.FMA, texels, texels, square)
            squares.append(square)
        return code.op(Op.FMUL, code.op(Op.LOG2, code.op(Op.FMAX, *squares)), _HALF)

    def gather(self, channel: int) -> list[Value]:
        """One channel of each of the four texels that bilinear filtering would blend."""
        level = self._descriptor["levels"][0]
        tap = self._tap_reader(level)
        corner, _ = self._locate(level, _HALF)
        return [tap(corner, [Const(Type.I32, step) for step in steps])[channel] for steps in _GATHER_STEPS]

    def _in_level(self, level: Fields) -> list[Value]:
        code = self._code
        tap = self._tap_reader(level)
        if not self._read.gives_floats:
            corner, _ = self._locate(level, _ZERO)
            return tap(corner, [_NO_BITS] * len(corner))
        linear = self._descriptor["linear"].is_set()
        corner, fractions = self._locate(level, code.op(Op.SELECT, linear, _HALF, _ZERO))
        return _interpolate(code, linear, fractions, partial(tap, corner))

    def _locate(self, level: Fields, centre: Value) -> tuple[list[Value], list[Value]]:
        """The indices of the first tap, and how far past it the coordinates are."""
        code, offsets = self._code, self._read.offsets
        parts = []
        for axis, coordinate in enumerate(self._coordinates):
            scale = level["axes"][axis]["scale"].load()
            if offsets:
                offset = code.op(Op.SINT_TO_FLOAT, offsets[axis], to=Type.F32)
                coordinate = code.op(Op.FADD, coordinate, code.op(Op.FDIV, offset, scale))
            coordinate = _repeat_coordinate(code, coordinate, self._descriptor["repeats"][axis])
            parts.append(_split(code, code.op(Op.FMA, coordinate, scale, code.op(Op.FNEG, centre))))
        return [index for index, _ in parts], [fraction for _, fraction in parts]

    def _tap_reader(self, level: Fields) -> Callable[[list[Value], list[Value]], list[Value]]:
        """A function from the first tap's indices, and a step of 0 or 1 along each axis, to a texel."""
        code = self._code
        texels = Texels(code, self._descriptor, level)
        axes = [
            level["axes"][axis].load_all("size", "before", "after") for axis in range(len(self._coordinates))
        ]
        layer = clamp_layer(code, self._read.place)

        def read_tap(corner: list[Value], steps: list[Value]) -> list[Value]:
            indices = [code.op(Op.ADD, index, step) for index, step in zip(corner, steps, strict=True)]
            own_layer = layer
            if self._cube:
                own_layer, *indices = self._enter_face(level, layer, self._cube.face, indices)
            indices = [_confine(code, index, *axis) for index, axis in zip(indices, axes, strict=True)]
            inside = code.op(Op.SLE, 0, reduce(partial(code.op, Op.OR), indices))
            return self._compare(texels.load(indices, own_layer, inside, texels.border))

        return read_tap

    def _enter_face(
        self, level: Fields, cubemap: Value | None, face: Value, indices: list[Value]
    ) -> list[Value]:
        """The layer of the array that holds a cubemap's tap, and its indices there."""
        code = self._code
        size, depth = (level["axes"][axis]["size"].load() for axis in (0, 2))
        layer, *indices = choose(
            code,
            self._descriptor["seamless"].is_set(),
            partial(cross_edges, code, face, indices, size),
            lambda: [face, *indices],
        )
        if cubemap is not None:
            layer = code.op(Op.ADD, code.op(Op.MUL, cubemap, FACES), layer)
        return [code.op(Op.UMIN, layer, code.op(Op.SUB, depth, 1)), *indices]

    def _compare(self, texel: list[Value]) -> list[Value]:
        code, reference = self._code, self._read.reference
        if reference is None:
            return texel
        passes = code.op(Op.FLE, reference, code.bitcast(texel[0], Type.F32))
        return [code.bitcast(code.op(Op.SELECT, passes, _ONE, _ZERO), Type.I32)] * len(CHANNELS)


def fetch(code: Builder, read: Read, level: Value | None) -> list[Value]:
    """A read at integer coordinates, which is never filtered and gives zeros outside the texture."""
    descriptor, indices = read.place.descriptor, read.place.coordinates
    if read.offsets:
        indices = [code.op(Op.ADD, *pair) for pair in zip(indices, read.offsets, strict=True)]
    fields = descriptor["levels"][0 if level is None else clamp_level(code, descriptor, level)]
    tests = [
        code.op(Op.ULT, index, fields["axes"][axis]["size"].load()) for axis, index in enumerate(indices)
    ]
    inside = reduce(partial(code.op, Op.AND), tests)
    texels = Texels(code, descriptor, fields)
    outside = [code.op(Op.SELECT, inside, value, _NO_BITS) for value in texels.border]
    return texels.load(indices, clamp_layer(code, read.place), inside, [_NO_BITS, *outside[1:]])


def clamp_layer(code: Builder, place: Place) -> Value | None:
    if place.layer is None:
        return None
    return code.op(Op.UMIN, place.layer, code.op(Op.SUB, place.descriptor["layers"].load(), 1))


def clamp_level(code: Builder, descriptor: Fields, level: Value) -> Value:
    return code.op(Op.SMAX, code.op(Op.SMIN, level, code.op(Op.SUB, descriptor["level_count"].load(), 1)), 0)


def _floor(code: Builder, value: Value) -> Value:
    return code.op(Op.FROUND, value, attrs=Attrs(rounding=Rounding.DOWN))


def _split(code: Builder, position: Value) -> tuple[Value, Value]:
    """The whole part, which saturates and is 0 for a NaN, and the rest as a weight."""
    whole = _floor(code, position)
    rest = code.op(Op.FSUB, position, whole)
    weight = code.op(Op.FSUB, code.op(Op.FADD, rest, _WEIGHT_ROUNDER), _WEIGHT_ROUNDER)
    return code.op(Op.FLOAT_TO_SINT, whole, to=Type.I32), code.op(Op.FMAX, weight, _ZERO)


def _repeat_coordinate(code: Builder, coordinate: Value, rule: Fields) -> Value:
    period, frequency, slope, limit = rule.load_all("period", "frequency", "slope", "limit")
    periods = _floor(code, code.op(Op.FMUL, coordinate, frequency))
    rest = code.op(Op.FMA, periods, code.op(Op.FNEG, period), coordinate)
    folded = code.op(Op.FMIN, rest, code.op(Op.FMA, rest, slope, limit))
    return code.op(Op.SELECT, code.op(Op.FEQ, period, _ZERO), coordinate, folded)


def _confine(code: Builder, index: Value, size: Value, before: Value, after: Value) -> Value:
    stand_in = code.op(Op.SELECT, code.op(Op.SLT, index, 0), before, after)
    return code.op(Op.SELECT, code.op(Op.ULT, index, size), index, stand_in)


def _interpolate(
    code: Builder, linear: Value, fractions: list[Value], read: Callable[[list[Value]], list[Value]]
) -> list[Value]:
    """Blend what `read` gives at each corner of a unit cube, or unless `linear`, read only the first."""
    count = code.op(Op.SELECT, linear, Const(Type.I32, 1 << len(fractions)), Const(Type.I32, 1))
    complements = [code.op(Op.FSUB, _ONE, fraction) for fraction in fractions]

    def add_corner(number: Value, state: list[Value]) -> list[Value]:
        steps = [code.op(Op.AND, code.op(Op.LSHR, number, axis), 1) for axis in range(len(fractions))]
        factors = [
            code.op(Op.SELECT, code.op(Op.NE, step, 0), fraction, complement)
            for step, fraction, complement in zip(steps, fractions, complements, strict=True)
        ]
        weight = reduce(partial(code.op, Op.FMUL), factors)
        # An infinite texel with no weight must not make a NaN.
        is_ignored = code.op(Op.FEQ, weight, _ZERO)
        texel = read(steps)
        sums = [
            code.op(
                Op.SELECT, is_ignored, total, code.op(Op.FMA, weight, code.bitcast(bits, Type.F32), total)
            )
            for bits, total in zip(texel, state, strict=False)
        ]
        return sums + texel

    initial = [constant(Type.F32, -0.0)] * len(CHANNELS) + [_NO_BITS] * len(CHANNELS)
    state = repeat(code, count, initial, add_corner)
    # A texel that is not filtered keeps its bits, even those of a NaN.
    return [
        code.op(Op.SELECT, linear, code.bitcast(total, Type.I32), bits)
        for total, bits in zip(state, state[len(CHANNELS) :], strict=False)
    ]
