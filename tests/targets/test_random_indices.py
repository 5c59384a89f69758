"""Seeded kernels that are all index arithmetic, fitted to their launch, must agree with the interpreter.

Their bounds lie close to what the indices reach, and their input touches pages that cannot be read.
"""

import ctypes
import math
import mmap
import random
import struct

import numpy as np
import pytest

from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from pobi.ir.passes import fix_arguments
from pobi.ir.verifier import verify
from tests.support import cpu

BLOCKS = [
    (32, 1, 1),
    (64, 1, 1),
    (128, 1, 1),
    (16, 4, 1),
    (4, 16, 1),
    (32, 3, 1),
    (8, 2, 2),
    (24, 1, 1),
    (16, 1, 1),
    (5, 7, 1),
]
GRIDS = [(1, 1, 1), (2, 1, 1), (5, 1, 1), (6, 1, 1), (4, 4, 1)]
TYPES = {"i8": 1, "i16": 2, "i32": 4, "i64": 8}
INPUT_SIZE = 2 * mmap.PAGESIZE
SCALARS = 4


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.block, self.grid = self.random.choice(BLOCKS), self.random.choice(GRIDS)
        self.threads = math.prod(self.block) * math.prod(self.grid)
        self.lines, self.count = [], 0
        self.scalars = [self.number() for _ in range(SCALARS)]
        self.begin()
        for _ in range(self.random.randint(3, 7)):
            for _ in range(self.random.randint(1, 4)):
                self.values.append(self.arithmetic())
            self.random.choice(
                [self.load, self.load, self.packed_load, self.loop, self.compare, self.dot, self.step]
            )()
        self.store()
        self.text = f"kernel @k(u64, u64{', u32' * SCALARS}) {{\n" + "\n".join(self.lines) + "\n}"

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def op(self, text, type="i32"):
        name = f"%{self.name()}"
        self.lines.append(f"{name}: {type} = {text}")
        return name

    def number(self):
        near = self.random.choice(
            [0, 1, 2, 16, 32, self.block[0], self.threads, self.block[0] * self.grid[0]]
        )
        edge = self.random.choice([0] * 12 + [1 << 31, -near * 2])
        return (near + edge + self.random.choice([-1, 0, 0, 1])) % (1 << 32)

    def index(self):
        return self.random.choice(self.values[-3:] + self.values)

    def operand(self):
        return self.random.choice([self.number, self.parameter, self.index])()

    def parameter(self):
        return self.op(f"load.param {16 + 4 * self.random.randrange(SCALARS)}")

    def begin(self):
        self.input, self.output = self.op("load.param 0", "i64"), self.op("load.param 8", "i64")
        x, y, z, across, down = (
            self.op(f"special.{name}") for name in ("thread_x", "thread_y", "thread_z", "block_x", "block_y")
        )
        self.thread = self.add(x, self.add(y, z, self.block[1]), self.block[0])
        self.first = self.op(f"mul {self.add(across, down, self.grid[0])}, {math.prod(self.block)}")
        column, row = self.add(x, across, self.block[0]), self.add(y, down, self.block[1])
        self.values = [x, y, self.thread, row, column, self.add(self.first, self.thread)]
        self.hash = self.op(f"mul {x}, 0")

    def add(self, left, right, factor=1):
        return self.op(f"add {left}, {self.op(f'mul {right}, {factor}')}")

    def arithmetic(self):
        choice, value = self.random.choice, self.index()
        match self.random.randrange(6):
            case 0:
                return self.add(
                    self.op(f"and {value}, {choice([1, 3, 7, -4, 24])}"), self.index(), choice([1, 2, 17])
                )
            case 1:
                return self.op(f"{choice(['lshr', 'ashr', 'shl'])} {value}, {choice([1, 2, 3, 5, 31])}")
            case 2:
                return self.op(
                    f"{choice(['udiv', 'sdiv', 'urem', 'srem'])} {value}, {choice([2, 3, 4, 8, 48, 64])}"
                )
            case 3 if self.random.random() < 0.5:
                return self.op(f"{choice(['udiv', 'sdiv', 'urem', 'srem'])} {value}, {self.operand()}")
            case 3:
                return self.division_by_reciprocal(value)
        operation = choice(["add", "add", "sub", "mul", "xor", "or", "and", "smin", "smax", "umin", "umax"])
        return self.op(f"{operation} {value}, {self.operand()}")

    def division_by_reciprocal(self, value):
        """Some of the factors are slightly wrong, and so divide only small numbers."""
        divisor = self.random.choice([3, 7, 16, 48, 96])
        shift = (divisor - 1).bit_length()
        factor = (1 << 32) * ((1 << shift) - divisor) // divisor + self.random.choice([1, 1, 0, 1 << 25])
        return self.op(f"lshr {self.add(self.op(f'umul_high {value}, {factor}'), value)}, {shift}")

    def mix(self, value):
        self.hash = self.op(f"add {self.op(f'mul {self.hash}, 31')}, {value}")

    def test(self, value, bound):
        operands = self.random.sample([value, bound], 2)
        operation = self.random.choice(["slt", "sle", "ult", "ule", "eq", "ne"])
        return self.op(f"{operation} {operands[0]}, {operands[1]}", "pred")

    def only_if(self, condition, write):
        body, after = self.name(), self.name()
        self.lines += [f"branch {condition}, {body}, {after}({self.hash})", f"{body}:"]
        write()
        self.lines += [f"jump {after}({self.hash})", f"{after}(%{after}: i32):"]
        self.hash = f"%{after}"

    def compare(self):
        tested = self.random.choice([self.index, self.index, self.parameter])()
        self.only_if(self.test(tested, self.operand()), lambda: self.mix(self.operand()))

    def step(self):
        """Only some threads move an index on, as in the first trips of an unrolled loop."""
        index, after, condition = self.index(), self.name(), self.test(self.index(), self.operand())
        moved = self.op(f"add {index}, {self.random.choice([1, 32])}")
        self.lines += [f"branch {condition}, {after}({moved}), {after}({index})", f"{after}(%{after}: i32):"]
        self.values.append(f"%{after}")

    def access(self, size, alignment, write):
        """Lanes that would leave the input are idle. Others may reach its first byte, or its last."""
        pitch = size * self.random.choice([1, 1, 2, 5]) + self.random.choice([0, 0, alignment])
        count = min((INPUT_SIZE - size) // pitch + 1, self.random.choice([1 << 20, self.number() or 1]))
        start = self.random.choice([0, INPUT_SIZE - size - (count - 1) * pitch])
        index = self.index()

        def inside():
            wide = self.op(f"{self.random.choice(['sext', 'zext'])} {index}", "i64")
            offset = self.op(f"add {self.op(f'mul {wide}, {pitch}', 'i64')}, {start}", "i64")
            write(self.op(f"add {self.input}, {offset}", "i64"))

        self.only_if(self.op(f"ult {index}, {count}", "pred"), inside)

    def load(self):
        type, count = self.random.choice(list(TYPES)), self.random.choice([1, 1, 2])

        def read(address):
            names = [f"%{self.name()}" for _ in range(count)]
            self.lines.append(", ".join(f"{name}: {type}" for name in names) + f" = load.global {address}")
            for name in names:
                self.mix(name if type == "i32" else self.op(f"{'trunc' if type == 'i64' else 'zext'} {name}"))

        self.access(TYPES[type] * count, TYPES[type] * count, read)

    def packed_load(self):
        def read(address):
            addresses = [address, self.op(f"add {address}, 2", "i64")]
            low, high = (self.op(f"zext {self.op(f'load.global {each}', 'i16')}") for each in addresses)
            self.mix(self.op(f"or {low}, {self.op(f'shl {high}, 16')}"))

        self.access(4, 2, read)

    def dot(self):
        """As the front end expands `dp4a`. A word may have no signs, which x86 has a shorter form for."""
        columns = []
        for _ in range(2):
            word = self.op(
                f"mul {self.random.choice([self.index(), self.hash])}, {self.random.getrandbits(31)}"
            )
            word = self.op(f"and {word}, {self.random.choice([-1, -1, 0x7F7F7F7F])}")
            parts = [word, *(self.op(f"lshr {word}, {shift}") for shift in (8, 16, 24))]
            extension = self.random.choice(["sext", "sext", "zext"])
            columns.append([self.op(f"{extension} {self.op(f'trunc {part}', 'i8')}") for part in parts])
        for left, right in zip(*columns, strict=True):
            self.hash = self.add(self.hash, left, right)

    def loop(self):
        """One counter ends it, and another runs beside that."""
        choice, head, after = self.random.choice, self.name(), self.name()
        step, operation = choice([1, 2, 32, -1]), choice(["slt", "sle", "ult", "ne"])
        start, limit = self.op(f"and {self.index()}, {choice([0, 3, 15])}"), step * choice([1, 2, 3, 14])
        if step < 0:
            start, limit, operation = self.op(f"add {start}, {choice([1, 13])}"), 0, "ne"
        elif operation == "ne" and self.random.random() < 0.5:
            start = self.op(f"and {start}, 0")
        elif operation == "ne":
            limit = self.op(f"add {start}, {limit}")
        self.lines.append(f"jump {head}({start}, {self.index()}, {self.hash})")
        self.lines.append(f"{head}(%{head}: i32, %{head}b: i32, %{head}h: i32):")
        outer, self.hash = list(self.values), f"%{head}h"
        self.values += [f"%{head}", f"%{head}b", self.add(self.index(), f"%{head}")]
        self.compare()
        self.load()
        following, beside = (
            self.op(f"add %{head}, {step}"),
            self.op(f"add %{head}b, {choice([1, -2, 1 << 28])}"),
        )
        goes_on = self.op(f"{operation} {choice([following, f'%{head}'])}, {limit}", "pred")
        if self.random.random() < 0.3:
            opposite = {"slt": "sle", "sle": "slt", "ult": "ule", "ne": "eq"}[operation]
            operands = f"{following}, {limit}" if operation == "ne" else f"{limit}, {following}"
            goes_on = self.op(f"xor {self.op(f'{opposite} {operands}', 'pred')}, true", "pred")
        self.lines += [f"branch {goes_on}, {head}({following}, {beside}, {self.hash}), {after}", f"{after}:"]
        self.values = [*outer, following, beside]

    def store(self):
        """Each thread has a word of its own, in an order that may be shuffled."""
        for value in self.values:
            self.mix(value)
        threads = math.prod(self.block)
        rows = self.random.choice([each for each in (1, 2, 4, 8) if threads % each == 0])
        place = self.add(
            self.op(f"udiv {self.thread}, {rows}"), self.op(f"urem {self.thread}, {rows}"), threads // rows
        )
        wide = self.op(f"zext {self.add(self.first, place)}", "i64")
        address = self.op(f"add {self.output}, {self.op(f'mul {wide}, 4', 'i64')}", "i64")
        self.lines += [f"store.global {address}, {self.hash}", "exit"]


@pytest.fixture(scope="module")
def fenced_input():
    pages = np.frombuffer(mmap.mmap(-1, INPUT_SIZE + 2 * mmap.PAGESIZE), np.uint8)
    inside = pages[mmap.PAGESIZE : -mmap.PAGESIZE]
    inside[:] = np.random.default_rng(0).integers(0, 256, INPUT_SIZE)
    for fence in (pages, pages[-mmap.PAGESIZE :]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), mmap.PAGESIZE, 0) == 0
    return inside


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(20, 500))]
)
def test_compiled_code_agrees_with_the_interpreter(seed, fenced_input):
    kernel = Kernel(seed)

    # A hot version is compiled for these, and then run with others in every byte that it does not count on.
    known = dict(enumerate(struct.pack(f"<{SCALARS}I", *kernel.scalars), 16))
    needed = fix_arguments.run(parse_program(kernel.text), known)
    scalars = bytes(needed.get(offset, byte ^ 1) for offset, byte in known.items())

    def output_of(run, **options):
        output, program = np.zeros(kernel.threads, np.uint32), parse_program(kernel.text)
        params = struct.pack("<QQ", fenced_input.ctypes.data, output.ctypes.data) + scalars
        if options.get("hot"):
            fix_arguments.run(program, known)
        run(program, kernel.grid, kernel.block, params, **options)
        verify(program)
        return output.tolist()

    expected = output_of(interpreter.run)
    assert output_of(cpu.run, hot=True) == expected
    instruction_set = ("avx512", "avx2", "sse2")[seed % 3]
    instruction_set = instruction_set if cpu.runnable(instruction_set) else "host"
    assert output_of(cpu.run, hot=seed % 2 == 0, instruction_set=instruction_set) == expected
