"""The text of a module being written, and what is known at the point reached."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum

INPUT_SIZE = 1 << 16
FAR_SIZE = 1 << 32
WHOLE_WARP = "0xffffffff"

# The prefix and the declared type of each type's registers.
_REGISTERS = {
    "pred": ("%p", "pred"),
    "u16": ("%rs", "b16"),
    "u32": ("%r", "b32"),
    "u64": ("%rd", "b64"),
    "f16": ("%h", "b16"),
    "f32": ("%f", "f32"),
    "f64": ("%fd", "f64"),
}


class Kind(IntEnum):
    """How a value varies between threads.

    Barriers and warp operations rely on UNIFORM being true wherever they can be written. AFFINE only
    steers the choice of operands.
    """

    UNIFORM = 0
    AFFINE = 1
    VARYING = 2


@dataclass(eq=False)
class Value:
    text: str  # a register or an immediate
    type: str
    kind: Kind = Kind.UNIFORM
    bound: int | None = None  # if known, the value is below this
    home: int | None = None  # for a variable, the divergence at which it was declared
    used: bool = False

    def __str__(self):
        return self.text


@dataclass(frozen=True)
class Target:
    """A label that code may leave to. A divergent jump needs a target that was planned for it."""

    label: str
    divergence: int
    divergent: bool


@dataclass(frozen=True)
class Context:
    slot: Value | None = None  # a number that no other thread has, nor will
    divergence: int = 0  # how many enclosing constructs may split the block
    members: str | None = WHOLE_WARP  # a mask of the lanes that are sure to come here, if there is one
    targets: tuple[Target, ...] = ()
    depth: int = 0
    loops: int = 0


class Module:
    def __init__(self, chance, features, grid, block):
        self.chance = chance
        self.features = features
        self.grid = grid
        self.block = block
        self.block_size = math.prod(block)
        self.thread_count = self.block_size * math.prod(grid)
        # Two of the kernel's parameters: a trip count, and the end of grid-stride loops.
        self.small = chance.randint(1, 5)
        self.count = chance.choice([2 * self.thread_count, chance.randint(1, 3 * self.thread_count)])
        self.declarations = []
        self.regions = []
        self.output_size = 0
        self.shared_size = 0
        self.statements_left = 0
        self._names = 0

    def name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def region(self, size, purpose):
        """The offset of a new part of the output."""
        offset = self.output_size
        self.regions.append((offset, purpose))
        self.output_size += size + -size % 32
        return offset

    def shared(self, size):
        name = self.name("tile")
        self.declarations.append(f".shared .align 16 .b8 {name}[{size}];")
        self.shared_size += size
        return name

    @property
    def has_absent_lanes(self):
        return "exits" in self.features or self.block_size % 32 != 0


@dataclass
class Writer:
    """Writes one function. `values` are those in scope, which are defined on every path to here."""

    module: Module
    is_kernel: bool
    call: Callable  # writes a call statement; calls and statements contain each other
    context: Context = field(default_factory=Context)
    values: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    prologue: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)

    def __getitem__(self, name):
        return self.named[name]

    def has(self, feature):
        return feature in self.module.features

    def choose(self, *options):
        return self.module.chance.choice(options)

    def between(self, low, high):
        return self.module.chance.randint(low, high)

    def maybe(self, odds=0.5):
        return self.module.chance.random() < odds

    def register(self, type, kind=Kind.VARYING):
        self.counts[type] += 1
        return Value(f"{_REGISTERS[type][0]}{self.counts[type]}", type, kind)

    def emit(self, mnemonic, *operands, guard=None):
        for operand in (*operands, guard):
            if isinstance(operand, Value):
                operand.used = True
        prefix = f"@{guard} " if guard else ""
        self.lines.append(f"  {prefix}{mnemonic} {', '.join(map(str, operands))}".rstrip() + ";")

    def op(self, type, mnemonic, *operands, kind=Kind.UNIFORM, bound=None):
        """Write an instruction's result to a new register. It varies as much as `kind` or any operand."""
        kinds = [operand.kind for operand in operands if isinstance(operand, Value)]
        result = self.register(type, max([kind, *kinds]))
        self.emit(mnemonic, result.text, *operands)
        result.bound = bound
        return result

    def keep(self, value):
        """Offer a value to later statements."""
        self.values.append(value)
        return value

    def label(self):
        return self.module.name("$L")

    def place(self, label):
        self.lines.append(f"{label}:")

    @contextmanager
    def within(self, **changes):
        outer, self.context = self.context, replace(self.context, **changes)
        yield
        self.context = outer

    @contextmanager
    def at_start(self):
        """Write to the end of the prologue, which every thread runs."""
        lines, self.lines = self.lines, self.prologue
        yield
        self.lines = lines

    def text(self, header):
        registers = [
            f"  .reg .{declared} {prefix}<{self.counts[type] + 1}>;"
            for type, (prefix, declared) in _REGISTERS.items()
            if self.counts[type]
        ]
        return "\n".join([header, "{", *registers, *self.prologue, *self.lines, "}"])
