"""Projects directions onto a cube's faces (CUDA C++ Programming Guide, "Cubemap Textures")."""

from pobi.ir.builder import Builder
from pobi.ir.nodes import Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Type

FACES = 6


class Projection:
    """`face` is the one that the direction points at, and `coordinates` run from 0 to 1 across it."""

    def __init__(self, code: Builder, direction: list[Value]) -> None:
        self._code = code
        x, y, z = (code.op(Op.FABS, part) for part in direction)
        # Ties go to z, and then to y.
        self._on_z = code.op(Op.FLE, code.op(Op.FMAX, x, y), z)
        self._on_x = code.op(Op.AND, code.invert(self._on_z), code.op(Op.FLT, y, x))
        self._negative = code.op(Op.FLT, self._by_axis(*direction), 0.0)
        first_face = self._by_axis(*(Const(Type.I32, face) for face in (0, 2, 4)))
        self.face = code.op(Op.SELECT, self._negative, code.op(Op.ADD, first_face, 1), first_face)
        *across, self._major = self._turn(direction)
        self._ratios = [code.op(Op.FDIV, part, self._major) for part in across]
        self.coordinates = [code.op(Op.FMA, ratio, 0.5, 0.5) for ratio in self._ratios]

    def gradient(self, slope: list[Value]) -> list[Value]:
        """How the coordinates change, for a small change in the direction."""
        code = self._code
        *across, along = self._turn(slope)
        changes = [
            code.op(Op.FSUB, part, code.op(Op.FMUL, ratio, along))
            for part, ratio in zip(across, self._ratios, strict=True)
        ]
        return [code.op(Op.FDIV, change, code.op(Op.FMUL, self._major, 2.0)) for change in changes]

    def _turn(self, vector: list[Value]) -> list[Value]:
        """The guide's s, t and m."""
        code = self._code
        x, y, _ = vector
        outward_x, outward_y, outward_z = (_negate_if(code, self._negative, part) for part in vector)
        down = code.op(Op.FNEG, y)
        return [
            self._by_axis(code.op(Op.FNEG, outward_z), x, outward_x),
            self._by_axis(down, outward_z, down),
            self._by_axis(outward_x, outward_y, outward_z),
        ]

    def _by_axis(self, x: Value, y: Value, z: Value) -> Value:
        return self._code.op(Op.SELECT, self._on_z, z, self._code.op(Op.SELECT, self._on_x, x, y))


def cross_edges(code: Builder, face: Value, indices: list[Value], size: Value) -> list[Value]:
    """The face, column and row of a texel that may lie just past an edge of `face`."""
    width = code.op(Op.UINT_TO_FLOAT, size, to=Type.F32)
    # On a cube whose faces are `width` from its centre, texels' centres are at whole numbers.
    first = code.op(Op.FSUB, 1.0, width)
    s, t = (code.op(Op.FMA, code.op(Op.SINT_TO_FLOAT, index, to=Type.F32), 2.0, first) for index in indices)
    projection = Projection(code, _direction(code, face, s, t, width))
    scaled = [code.op(Op.FMUL, coordinate, width) for coordinate in projection.coordinates]
    last = code.op(Op.SUB, size, 1)
    crossed = [code.op(Op.UMIN, code.op(Op.FLOAT_TO_UINT, part, to=Type.I32), last) for part in scaled]
    return [projection.face, *crossed]


def _direction(code: Builder, face: Value, s: Value, t: Value, m: Value) -> list[Value]:
    """The inverse of `Projection._turn`."""
    negative = code.op(Op.NE, code.op(Op.AND, face, 1), 0)
    on_x, on_z = code.op(Op.ULT, face, 2), code.op(Op.ULE, 4, face)
    outward_s, outward_t, outward_m = (_negate_if(code, negative, part) for part in (s, t, m))
    down = code.op(Op.FNEG, t)
    choices = [
        (outward_m, s, outward_s),
        (down, outward_m, down),
        (code.op(Op.FNEG, outward_s), outward_t, outward_m),
    ]
    return [code.op(Op.SELECT, on_z, z, code.op(Op.SELECT, on_x, x, y)) for x, y, z in choices]


def _negate_if(code: Builder, condition: Value, value: Value) -> Value:
    return code.op(Op.SELECT, condition, code.op(Op.FNEG, value), value)
