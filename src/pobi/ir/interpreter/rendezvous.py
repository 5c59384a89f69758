"""Barriers and warp operations: which waiting threads may go on, and with what results."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from pobi.ir.interpreter.frames import Position
from pobi.ir.interpreter.launch import POISON
from pobi.ir.interpreter.memory import combine
from pobi.ir.nodes import Instr
from pobi.ir.ops import BARRIER_NUMBERS, BARRIERS, NAMED_BARRIERS, Op
from pobi.ir.types import WARP_SIZE, Combine, Type


class Arrival(NamedTuple):
    thread: int
    position: Position
    operands: list[int]


class _Meeting(NamedTuple):
    """Lanes meet if all of this agrees, at whichever instruction each one is."""

    warp: int
    mask: int
    op: Op
    combine: Combine


class _Barrier:
    """One use of a barrier, from its first arrival to its release."""

    def __init__(self) -> None:
        self.needed = 0  # threads, or zero for all that live
        self.warps: set[int] = set()  # those that have arrived
        self.arrivals: list[Arrival] = []


def lane_mask(threads: Iterable[int]) -> int:
    return sum(1 << thread % WARP_SIZE for thread in threads)


class Rendezvous:
    def __init__(self, thread_count: int) -> None:
        starts = range(0, thread_count, WARP_SIZE)
        self._live_lanes = [lane_mask(range(start, thread_count)[:WARP_SIZE]) for start in starts]
        self._barriers: defaultdict[int, _Barrier] = defaultdict(_Barrier)
        self._meetings: defaultdict[_Meeting, list[Arrival]] = defaultdict(list)

    def waiting(self) -> list[Arrival]:
        parties = [*(barrier.arrivals for barrier in self._barriers.values()), *self._meetings.values()]
        return [arrival for party in parties for arrival in party]

    def arrive(self, arrival: Arrival) -> None:
        instr = arrival.position.instr
        if instr.op in BARRIERS:
            self._barriers[0].arrivals.append(arrival)
        elif instr.op in NAMED_BARRIERS:
            number, needed, *vote = arrival.operands
            barrier = self._barriers[number % BARRIER_NUMBERS]
            barrier.needed = needed or barrier.needed
            barrier.arrivals.append(arrival._replace(operands=vote))
        else:
            warp, mask = arrival.thread // WARP_SIZE, arrival.operands[0]
            self._meetings[_Meeting(warp, mask, instr.op, instr.attrs.combine)].append(arrival)

    def exit(self, thread: int) -> None:
        self._live_lanes[thread // WARP_SIZE] &= ~lane_mask([thread])

    def release(self) -> list[tuple[Arrival, int]]:
        """Remove the threads that wait for nobody any more, and give each with its result."""
        released: list[tuple[Arrival, int]] = []
        for number in list(self._barriers):
            released += self._release_barrier(number)
        for meeting, party in list(self._meetings.items()):
            present = lane_mask(arrival.thread for arrival in party)
            if not meeting.mask & self._live_lanes[meeting.warp] & ~present:
                released += zip(party, _results(party[0].position.instr, party), strict=True)
                del self._meetings[meeting]
        return released

    def _release_barrier(self, number: int) -> list[tuple[Arrival, int]]:
        barrier = self._barriers[number]
        present = Counter(arrival.thread // WARP_SIZE for arrival in barrier.arrivals)
        barrier.warps.update(warp for warp in present if present[warp] == self._live_lanes[warp].bit_count())
        arrived = [arrival for arrival in barrier.arrivals if arrival.thread // WARP_SIZE in barrier.warps]
        live_warps = {warp for warp, lanes in enumerate(self._live_lanes) if lanes}
        has_count = 0 < barrier.needed <= len(barrier.warps) * WARP_SIZE
        if has_count or (not barrier.needed and barrier.warps >= live_warps):
            barrier.warps = set()
        else:
            arrived = [arrival for arrival in arrived if arrival.position.instr.op is Op.NAMED_ARRIVE]
        leaving = {arrival.thread for arrival in arrived}
        barrier.arrivals = [arrival for arrival in barrier.arrivals if arrival.thread not in leaving]
        if not (barrier.warps or barrier.arrivals):
            del self._barriers[number]
        votes = sum(sum(arrival.operands) for arrival in arrived)
        return [(arrival, votes) for arrival in arrived]


def _results(instr: Instr, party: list[Arrival]) -> list[int]:
    if instr.op is Op.WARP_SYNC:
        return [0] * len(party)
    offered = {arrival.thread % WARP_SIZE: arrival.operands[1] for arrival in party}
    if instr.op is Op.SHUFFLE:
        absent = POISON * 0x01010101
        return [offered.get(arrival.operands[2] % WARP_SIZE, absent) for arrival in party]
    if instr.op is Op.MATCH:
        return [lane_mask(lane for lane in offered if offered[lane] == own) for own in offered.values()]
    if instr.op is Op.BALLOT:
        return [lane_mask(lane for lane in offered if offered[lane])] * len(party)
    total = reduce(lambda old, new: combine(instr.attrs.combine, Type.I32, old, new), offered.values())
    return [total] * len(party)
