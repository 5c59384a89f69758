"""Operations across the lanes of a warp. A member that is not active will never take part.

A kernel that has any runs 32 lanes wide. The general mode's own ballots and reductions, whose members
are the same in every lane, work at any width.
"""

from collections.abc import Callable

from pobi.ir.nodes import Instr
from pobi.ir.types import REDUCTION_IDENTITIES, WARP_SIZE
from pobi.targets.cpu import x86
from pobi.targets.cpu.warp import Warp
from pobi.targets.llvm.writer import I32, Val, const


class WarpOps:
    def __init__(self, warp: Warp) -> None:
        self._warp = warp
        self._writer = warp.writer

    def active_mask(self, instr: Instr) -> list[Val]:
        return [self._warp.mask]

    def ballot(self, instr: Instr) -> list[Val]:
        warp, (members, condition) = self._warp, instr.args
        votes = self._writer.resize(warp.satisfying(condition), "i32")
        if warp.is_uniform(members):
            return [self._writer.op("and", votes, warp.scalar(members))]
        return [self._writer.op("and", self._writer.splat(votes, WARP_SIZE), warp.vector(members))]

    def shuffle(self, instr: Instr) -> list[Val]:
        warp, writer, (_, value, source) = self._warp, self._writer, instr.args
        if warp.is_uniform(value):
            return [warp.scalar(value)]
        vector = writer.emit(I32.times(WARP_SIZE), f"freeze {warp.vector(value)}")
        if warp.is_uniform(source):
            return [writer.extract(vector, writer.op("urem", warp.scalar(source), WARP_SIZE))]
        if lanes := warp.tables.constant(source):
            return [writer.permute(vector, [lane % WARP_SIZE for lane in lanes])]
        return [x86.look_up(writer, warp.machine, vector, writer.op("urem", warp.vector(source), WARP_SIZE))]

    def match(self, instr: Instr) -> list[Val]:
        members, value = map(self._warp.vector, instr.args)
        return [self._writer.op("and", self._for_each_distinct(value, lambda _, group: group), members)]

    def reduce(self, instr: Instr) -> list[Val]:
        warp, writer, combine = self._warp, self._writer, instr.attrs.combine
        members, values = instr.args[0], warp.vector(instr.args[1])

        def over(mask: Val) -> Val:
            lanes = warp.lanes(writer.op("and", writer.resize(mask, warp.mask.kind.element), warp.mask))
            taking_part = writer.select(lanes, values, REDUCTION_IDENTITIES.get(combine, 0))
            return writer.call(f"llvm.vector.reduce.{combine}.{values.kind.suffix}", I32, taking_part)

        if warp.is_uniform(members):
            return [over(warp.scalar(members))]
        return [self._for_each_distinct(warp.vector(members), lambda mask, _: over(mask))]

    def _for_each_distinct(self, keys: Val, answer: Callable[[Val, Val], Val]) -> Val:
        """Give the lanes that share a key the scalar `answer(key, mask of those lanes)`."""
        warp, writer = self._warp, self._writer

        def step(remaining: Val, answers: Val) -> tuple[Val, list[Val]]:
            key = writer.extract(keys, warp.first_lane(remaining))
            has_key = writer.compare("eq", keys, writer.splat(key, WARP_SIZE))
            group = warp.where(has_key)
            answers = writer.select(has_key, writer.splat(answer(key, group), WARP_SIZE), answers)
            rest = writer.op("xor", remaining, group)
            return writer.compare("ne", rest, 0), [rest, answers]

        return writer.do_while([warp.mask, const(I32.times(WARP_SIZE), 0)], step)[1]
