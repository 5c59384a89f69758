"""Runs the instructions that neither wait nor pass control elsewhere."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from pobi.ir.interface import Dim3
from pobi.ir.interpreter import matrices, memory
from pobi.ir.interpreter.frames import Frame, Registers
from pobi.ir.interpreter.launch import KernelFault, Launch
from pobi.ir.interpreter.rendezvous import lane_mask
from pobi.ir.interpreter.services import serve
from pobi.ir.nodes import Instr, Variable
from pobi.ir.ops import MATRIX_OPS, MEMORY_ACCESSES, Op
from pobi.ir.semantics import UNSIGNED, VALUE_OPS, Array, evaluate
from pobi.ir.types import WARP_SIZE, Fault, Space, Special, Type


class Executor:
    """Holds a block's memory and cells."""

    def __init__(self, launch: Launch, block_index: Dim3) -> None:
        self._launch = launch
        self._memory = memory.Memory(launch)
        self._stack_pointers = np.full(launch.thread_count, launch.local_size, np.uint32)
        self._cells = Registers(launch.thread_count)
        self._specials = _specials(launch, block_index)

    def execute(self, instr: Instr, frame: Frame, threads: Array) -> None:
        args = [frame.registers.read(arg, threads) for arg in instr.args]
        if instr.op in VALUE_OPS:
            types = [arg.type for arg in instr.args]
            results = [evaluate(instr.op, instr.attrs, args, types, instr.result.type)]
        elif instr.op in MEMORY_ACCESSES:
            results = self._access(instr, args, threads)
        elif instr.op in MATRIX_OPS:
            results = matrices.execute(instr, args, self._memory, threads)
        else:
            results = self._other(instr, args, frame, threads)
        for result, bits in zip(instr.results, results, strict=True):
            frame.registers.write(result, threads, bits)

    def _access(self, instr: Instr, args: list[Array], threads: Array) -> list[Array]:
        values = instr.results or instr.args[1:]
        type = values[0].type
        addresses = self._memory.locate(instr.attrs.space, args[0], threads, type, len(values))
        if instr.op is Op.LOAD:
            return list(memory.load(addresses, type, len(values)))
        if instr.op is Op.STORE:
            memory.store(addresses, args[1:])
            return []
        olds = [_update(instr, address, operands) for address, *operands in by_thread([addresses, *args[1:]])]
        return [np.array(olds, UNSIGNED[type])]

    def _other(self, instr: Instr, args: list[Array], frame: Frame, threads: Array) -> list[Array]:
        attrs = instr.attrs
        match instr.op:
            case Op.ADDRESS if attrs.variable is not None:
                return [np.full(len(threads), self._address(attrs.variable, frame), np.uint64)]
            case Op.TO_GENERIC:
                return [self._memory.to_generic(attrs.space, args[0], threads)]
            case Op.FROM_GENERIC:
                return [self._memory.from_generic(attrs.space, args[0], threads)]
            case Op.IN_SPACE:
                return [self._memory.in_space(attrs.space, args[0])]
            case Op.GET_STACK:
                return [self._stack_pointers[threads]]
            case Op.SET_STACK:
                if np.any((args[0] < self._launch.frames_end) | (args[0] > self._launch.local_size)):
                    raise KernelFault(Fault.STACK_OVERFLOW, frame.function.name, self._launch.output)
                self._stack_pointers[threads] = args[0]
                return []
            case Op.GET if attrs.cell is not None:
                return [self._cells.read(attrs.cell, threads)]
            case Op.SET if attrs.cell is not None:
                self._cells.write(attrs.cell, threads, args[0])
                return []
            case Op.FENCE:
                return []  # every access is already seen at once by all threads
            case Op.SPECIAL:
                return [self._specials[attrs.special][threads]]
            case Op.CLOCK:
                return [np.full(len(threads), time.monotonic_ns(), np.uint64)]
            case Op.SERVICE:
                answers = [serve(self._launch, attrs.service, operands) for operands in by_thread(args)]
                return [np.array(answers, np.uint64)]
            case Op.ACTIVE_MASK:
                warps = threads // WARP_SIZE
                masks = [lane_mask(threads[warps == warp].tolist()) for warp in range(warps.max() + 1)]
                return [np.array(masks, np.uint32)[warps]]
        raise NotImplementedError(f"the interpreter has no rule for this {instr.op}")

    def _address(self, variable: Variable, frame: Frame) -> int:
        match variable.space:
            case Space.GLOBAL:
                return self._launch.global_addresses[variable.place]
            case Space.SHARED:
                return self._launch.shared.offsets[variable]
            case Space.LOCAL:
                return frame.local_offset + self._launch.locals[frame.function].offsets[variable]
        return variable.place


def by_thread(arrays: Sequence[Array]) -> Iterator[tuple[int, ...]]:
    return zip(*(array.tolist() for array in arrays), strict=True)


def _update(instr: Instr, address: int, operands: list[int]) -> int:
    """One thread's atomic operation."""
    type: Type = instr.result.type
    old = memory.read(address, type.size)
    if instr.op is Op.ATOMIC:
        memory.write(address, type.size, memory.combine(instr.attrs.combine, type, old, operands[0]))
    elif old == operands[0]:
        memory.write(address, type.size, operands[1])
    return old


def _specials(launch: Launch, block_index: Dim3) -> dict[Special, Array]:
    threads = np.arange(launch.thread_count)
    thread_index = np.unravel_index(threads, launch.block, order="F")
    facts: dict[Special, Array | int] = {
        Special.THREAD: threads,
        Special.LANE: threads % WARP_SIZE,
        Special.WARP: threads // WARP_SIZE,
        Special.PROCESSOR: 0,
        Special.GRID_ID_LOW: 1,
        Special.GRID_ID_HIGH: 0,
        Special.GRID_WORKSPACE_LOW: 0,
        Special.GRID_WORKSPACE_HIGH: 0,
        Special.PROCESSOR_COUNT: 1,
        Special.DYNAMIC_SHARED_SIZE: launch.dynamic_shared_size,
        Special.LOCAL_SIZE: launch.local_size,
    }
    for axis, letter in enumerate("xyz"):
        facts[Special(f"thread_{letter}")] = thread_index[axis]
        facts[Special(f"block_{letter}")] = block_index[axis]
        facts[Special(f"block_dim_{letter}")] = launch.block[axis]
        facts[Special(f"grid_dim_{letter}")] = launch.grid[axis]
    return {special: np.full(len(threads), fact, np.uint32) for special, fact in facts.items()}
