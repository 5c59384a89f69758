"""Schedules the threads of one block and moves them through the control flow.

The ready threads that are earliest in the program run first, so threads that parted meet again. That
alone would let a spinning thread starve the one that it waits for. So threads *rest* at a `pause`, and
now and then on going round a loop, until no other thread is ready.
"""

from collections import defaultdict

import numpy as np

from pobi.ir.interface import Dim3
from pobi.ir.interpreter.frames import Frame, Position, Registers
from pobi.ir.interpreter.instructions import Executor, by_thread
from pobi.ir.interpreter.launch import AccessError, KernelFault, Launch
from pobi.ir.interpreter.rendezvous import Arrival, Rendezvous
from pobi.ir.lines import describe_lines
from pobi.ir.nodes import Block, Edge, Value
from pobi.ir.ops import BARRIERS, MATRIX_OPS, NAMED_BARRIERS, WARP_OPS, Effect, Op
from pobi.ir.semantics import Array
from pobi.ir.types import WARP_SIZE, Fault

MAX_CALL_DEPTH = 1024
_LOOP_ROUNDS_BEFORE_REST = 64

_TERMINATORS = {op for op in Op if op.effect is Effect.TERMINATOR}
_SCHEDULED = BARRIERS | NAMED_BARRIERS | WARP_OPS | MATRIX_OPS | _TERMINATORS | {Op.CALL, Op.PAUSE}

# The threads at each position, as sorted numbers.
Groups = dict[Position, Array]


class BlockRun:
    def __init__(self, launch: Launch, block_index: Dim3) -> None:
        self._launch = launch
        self._block_index = block_index
        self._executor = Executor(launch, block_index)
        self._rendezvous = Rendezvous(launch.thread_count)
        kernel = launch.program.kernel
        start = Position(Frame(kernel, Registers(launch.thread_count)), kernel.entry)
        self._ready: Groups = {start: np.arange(launch.thread_count)}
        self._resting: Groups = {}
        self._incomplete_warps: Groups = {}  # at matrix operations
        self._loop_rounds = 0

    def run(self) -> None:
        while self._ready or self._resting:
            if not self._ready:
                self._ready, self._resting = self._resting, {}
                self._loop_rounds = 0
            position = min(self._ready, key=self._rank)
            threads = self._ready.pop(position)
            self._schedule(self._run_straight(position, threads), threads)
        for position in [*self._incomplete_warps, *(each.position for each in self._rendezvous.waiting())]:
            raise self._fault(Fault.DEADLOCK, position)

    def _rank(self, position: Position) -> tuple[int, ...]:
        return (*position.frame.rank, self._launch.block_order[position.block], position.step)

    def _run_straight(self, position: Position, threads: Array) -> Position:
        """Run up to the next instruction that needs the scheduler."""
        while position.instr.op not in _SCHEDULED:
            self._execute(position, threads)
            position = position.following()
        return position

    def _execute(self, position: Position, threads: Array) -> None:
        try:
            self._executor.execute(position.instr, position.frame, threads)
        except AccessError as error:
            raise AccessError(f"{self._describe(position)}: {error}") from None

    def _run_complete_warps(self, position: Position, threads: Array) -> None:
        """A matrix operation waits for all 32 lanes, even those that have exited."""
        self._move(self._incomplete_warps, position, threads, [], [])
        here = self._incomplete_warps.pop(position)
        for warp in np.unique(here // WARP_SIZE).tolist():
            lanes = here[here // WARP_SIZE == warp]
            if len(lanes) < WARP_SIZE:
                self._move(self._incomplete_warps, position, lanes, [], [])
            else:
                self._execute(position, lanes)
                self._move(self._ready, position.following(), lanes, [], [])

    def _schedule(self, position: Position, threads: Array) -> None:
        instr = position.instr
        args = [position.frame.registers.read(arg, threads) for arg in instr.args]
        match instr.op:
            case Op.JUMP:
                self._take(position, instr.edges[0], threads)
            case Op.BRANCH | Op.SWITCH:
                self._choose(position, args[0], threads)
            case Op.CALL:
                callee = self._callee(position)
                entry = callee.function.entry
                self._move(self._ready, Position(callee, entry), threads, entry.params, args)
            case Op.RETURN:
                call = position.frame.call
                assert call is not None, "a kernel does not return"
                self._move(self._ready, call.following(), threads, call.instr.results, args)
            case Op.PAUSE:
                self._move(self._resting, position.following(), threads, [], [])
            case Op.TRAP:
                raise self._fault(instr.attrs.fault, position)
            case Op.EXIT:
                for thread in threads.tolist():
                    self._rendezvous.exit(thread)
                self._wake()
            case op if op in MATRIX_OPS:
                self._run_complete_warps(position, threads)
            case _:
                for thread, *operands in by_thread([threads, *args]):
                    self._rendezvous.arrive(Arrival(thread, position, operands))
                self._wake()

    def _choose(self, position: Position, selector: Array, threads: Array) -> None:
        instr = position.instr
        cases = (1,) if instr.op is Op.BRANCH else instr.attrs.cases
        choices = np.full(len(threads), len(cases))
        for choice, case in enumerate(cases):
            choices[selector == case] = choice
        for choice in np.unique(choices).tolist():
            self._take(position, instr.edges[choice], threads[choices == choice])

    def _take(self, position: Position, edge: Edge, threads: Array) -> None:
        args = [position.frame.registers.read(arg, threads) for arg in edge.args]
        groups = self._resting if self._time_to_rest(position.block, edge.target) else self._ready
        self._move(groups, Position(position.frame, edge.target), threads, edge.target.params, args)

    def _time_to_rest(self, source: Block, target: Block) -> bool:
        if self._launch.block_order[target] > self._launch.block_order[source]:
            return False
        self._loop_rounds += 1
        return self._loop_rounds > _LOOP_ROUNDS_BEFORE_REST

    @staticmethod
    def _move(groups: Groups, to: Position, threads: Array, targets: list[Value], args: list[Array]) -> None:
        """Put threads at a position, where they define `targets` as `args`."""
        for target, bits in zip(targets, args, strict=True):
            to.frame.registers.write(target, threads, bits)
        groups[to] = np.sort(np.concatenate([groups[to], threads])) if to in groups else threads

    def _callee(self, call: Position) -> Frame:
        launch, caller = self._launch, call.frame
        frame = caller.callees.get(call.instr)
        if frame is None:
            function = launch.program.functions[call.instr.attrs.callee]
            local_offset = caller.local_offset + launch.frame_sizes[caller.function]
            out_of_memory = local_offset + launch.frame_sizes[function] > launch.frames_end
            if out_of_memory or caller.depth == MAX_CALL_DEPTH:
                raise self._fault(Fault.STACK_OVERFLOW, call)
            registers = Registers(launch.thread_count)
            frame = Frame(function, registers, call, self._rank(call), caller.depth + 1, local_offset)
            caller.callees[call.instr] = frame
        return frame

    def _wake(self) -> None:
        woken: defaultdict[Position, list[tuple[int, int]]] = defaultdict(list)
        for arrival, result in self._rendezvous.release():
            woken[arrival.position].append((arrival.thread, result))
        for position, outcomes in woken.items():
            threads, results = np.array(sorted(outcomes)).T
            targets = position.instr.results
            self._move(self._ready, position.following(), threads, targets, [results] * len(targets))

    def _fault(self, fault: Fault, position: Position) -> KernelFault:
        return KernelFault(fault, self._describe(position), self._launch.output)

    def _describe(self, position: Position) -> str:
        line = f", {describe_lines([position.instr.line], 'line')}" if position.instr.line else ""
        return f"{position.frame.function.name}{line}, block {self._block_index}"
