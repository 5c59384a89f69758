"""Work that vector instructions cannot do, written as a call to a loop over the active lanes.

One copy of each loop serves the whole kernel. Written in line for every lane, such work would make
up most of the code and of the time to compile it.
"""

from collections.abc import Callable, Sequence

from pobi.targets.cpu.frame import CACHE_LINE
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import I1, I8, I64, PTR, VOID, Kind, Val, Writer, const

# Gets the scalar operands and then one lane's part of each vector. Gives that lane's result, if any.
LaneBody = Callable[..., Val | None]

_UNROLLED = 4


class Lanes:
    """Inside a helper function: its operands, and the loop over them."""

    def __init__(self, writer: Writer, parts: list[Kind]) -> None:
        self.writer = writer
        self._mask, self._results, *operands = writer.params
        self._buffers = list(zip(parts, operands, strict=False))
        self.scalars = operands[len(parts) :]

    def each(
        self, body: Callable[..., tuple[Val | None, list[Val]]], carried: Sequence[Val] = ()
    ) -> list[Val]:
        """`body` gets a lane's operands and the carried values. It gives the lane's result and new ones."""
        writer, width = self.writer, self._mask.kind.bits

        def run(lane: Val, state: Sequence[Val]) -> list[Val]:
            parts = [
                writer.load(kind, writer.offset(buffer, lane, kind.size)) for kind, buffer in self._buffers
            ]
            result, updated = body(*parts, *state)
            if result is not None:
                writer.store(result, writer.offset(self._results, lane, result.kind.size))
            return updated

        def next_active(remaining: Val, *state: Val) -> tuple[Val, list[Val]]:
            updated = run(writer.intrinsic("cttz", remaining, const(I1, 1)), state)
            rest = writer.op("and", remaining, writer.op("sub", remaining, 1))
            return writer.compare("ne", rest, 0), [rest, *updated]

        def next_few(first: Val, *state: Val) -> tuple[Val, list[Val]]:
            count = min(_UNROLLED, width)
            for number in range(count):
                state = tuple(run(writer.op("add", first, number), state))
            following = writer.op("add", first, count)
            return writer.compare("ult", following, width), [following, *state]

        return writer.usually(
            writer.compare("eq", self._mask, -1),
            lambda: writer.do_while([const(I64, 0), *carried], next_few)[1:],
            lambda: writer.do_while([writer.resize(self._mask, "i64"), *carried], next_active)[1:],
        )


class LaneLoops:
    def __init__(self, warp: Warp) -> None:
        self._warp = warp
        self._buffers: dict[tuple[int, int], Val] = {}

    def map(
        self, name: str, scalars: list[Val], vectors: list[Val], result: Kind | None, body: LaneBody
    ) -> list[Val]:
        """Run `body(writer, ...)` for each active lane. The name must tell different bodies apart."""

        def write(lanes: Lanes) -> None:
            lanes.each(lambda *parts: (body(lanes.writer, *lanes.scalars, *parts), []))

        return self.call(name, scalars, vectors, result, write)

    def call(
        self,
        name: str,
        scalars: list[Val],
        vectors: list[Val],
        result: Kind | None,
        write: Callable[[Lanes], None],
    ) -> list[Val]:
        """Call a helper, which `write` defines on first use. A vector may have several elements a lane."""
        warp, writer = self._warp, self._warp.writer
        name = ".".join(
            [name, *(vector.kind.suffix for vector in vectors), result.suffix if result else "void"]
        )
        if name not in writer.module.functions:
            params = [warp.mask.kind, PTR, *(PTR for _ in vectors), *(scalar.kind for scalar in scalars)]
            helper = writer.module.define(name, VOID, params)
            write(Lanes(helper, [self._part(vector.kind) for vector in vectors]))
            helper.finish()
        buffers = [self._buffer(number, vector.kind) for number, vector in enumerate(vectors)]
        for vector, buffer in zip(vectors, buffers, strict=True):
            writer.store(vector, buffer, CACHE_LINE)
        results = self._buffer(-1, result) if result else Val(PTR, "null")
        writer.call(name, VOID, warp.mask, results, *buffers, *scalars)
        if result is None:
            return []
        # Inactive lanes hold whatever an earlier call left.
        return [writer.emit(result, f"freeze {writer.load(result, results, CACHE_LINE)}")]

    def _part(self, kind: Kind) -> Kind:
        count = kind.lanes // self._warp.width
        return kind.times(count if count > 1 else 0)

    def _buffer(self, number: int, kind: Kind) -> Val:
        if (number, kind.size) not in self._buffers:
            self._buffers[number, kind.size] = self._warp.writer.alloca(I8.times(kind.size), CACHE_LINE)
        return self._buffers[number, kind.size]


def interleave(writer: Writer, vectors: list[Val]) -> Val:
    """One vector with lane 0 of each, then lane 1 of each, and so on."""
    width = vectors[0].kind.lanes
    picks = [index * width + lane for lane in range(width) for index in range(len(vectors))]
    return writer.permute(writer.concatenate(vectors), picks)
