"""Checks that a program is valid IR, which means all of the following.

Program
- The interface names one of its functions: the kernel, which has no parameters or results.
- Each function is listed under its own name.
- Its variables are global, constant or shared, and a function's are local. Each is listed once and
  aligned to a power of two. Only shared ones are dynamic.

Control flow
- A function has blocks, each listed once. A block's last instruction, and no other, is a terminator.
- A jump has one edge, a branch two, a switch one more than its cases, and other instructions none.
- An edge leads to a block of the same function other than the entry, with arguments of the types of
  that block's parameters.
- A switch's cases are distinct unsigned values of its operand's type.
- A kernel ends by `exit`, never by `return`, and nothing calls it.

Values
- A value is defined once, in the function that uses it. Its `instr` is the instruction that defines
  it, or None for a parameter. A constant is not defined at all.
- A definition dominates each use. An edge's arguments are used at the end of its source. Uses in
  unreachable blocks are exempt.

Instructions
- Operands and results fit the operation's signature. Those of a call or a return fit the function's.
- Attributes that the operation does not name keep their defaults.
- Extensions widen, `trunc` narrows, `bitcast` keeps the width and `fconvert` changes the type.
- `address` names a variable of the program or of this function and has its space's address type.
- `get` and `set` have their cell's type. A service gets as many operands as it reads, all i64.
- Memory holds no predicates. Constant and param memory are not written.
- Only addition and exchange combine floats. `reduce` takes no exchange, inc or dec.
- `to_generic` and `from_generic` name neither the global nor the generic space.
- `mma` names a valid product and has its registers. Only an f64 one has a rounding.
- A matrix access names a layout of at most 32 rows of whole bytes, and has its registers. It is
  generic, global or shared.
"""

from collections.abc import Callable, Sequence

from pobi.ir.cfg import Dominators
from pobi.ir.nodes import NO_ATTRS, Attrs, Block, Const, Function, Instr, Program, Value, Variable
from pobi.ir.ops import MEMORY_ACCESSES, Effect, Op
from pobi.ir.printer import Printer
from pobi.ir.signatures import implied_types, spell_out
from pobi.ir.types import WARP_SIZE, Combine, Rounding, Service, Space, Type


class VerifyError(Exception):
    """The IR breaks an invariant, which is a bug in whatever made it."""


_LETTER_ALLOWS: dict[str, Callable[[Type], bool]] = {
    "I": lambda type: type.is_int,
    "J": lambda type: type.is_int,
    "F": lambda type: type.is_float,
    "G": lambda type: type.is_float,
    "B": lambda type: not type.is_float,
}
_CONVERSION_ALLOWS: dict[Op, Callable[[Type, Type], bool]] = {
    Op.ZEXT: lambda source, result: source.bits < result.bits,
    Op.SEXT: lambda source, result: source.bits < result.bits,
    Op.TRUNC: lambda source, result: source.bits > result.bits,
    Op.BITCAST: lambda source, result: source.bits == result.bits,
    Op.FCONVERT: lambda source, result: source is not result,
}
_SERVICE_OPERANDS = {Service.PRINTF: 2, Service.ASSERT: 10, Service.MALLOC: 1, Service.FREE: 1}
_PARAMETER = -1  # the index in its block at which a parameter is defined


def verify(program: Program) -> None:
    """Raise VerifyError, naming the first place that breaks an invariant."""
    _require(program.interface.name in program.functions, f"the kernel @{program.interface.name} is missing")
    _check_variables(program.variables, (Space.GLOBAL, Space.CONSTANT, Space.SHARED))
    for name, function in program.functions.items():
        _require(name == function.name, f"@{function.name} is listed as @{name}")
        _require(function.blocks, f"@{name} has no blocks")
    kernel = program.kernel
    _require(not kernel.entry.params and not kernel.result_types, "the kernel has parameters or results")
    for function in program.functions.values():
        _FunctionVerifier(program, function).run()


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise VerifyError(complaint)


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def _require_types(values: Sequence[Value], expected: Sequence[Type], what: str) -> None:
    if _types(values) != list(expected):
        raise VerifyError(f"{what} should be ({', '.join(map(str, expected))})")


def _check_variables(variables: list[Variable], spaces: tuple[Space, ...]) -> None:
    _require(len(set(variables)) == len(variables), "a variable is listed twice")
    for variable in variables:
        name = f"@{variable.name}"
        _require(variable.space in spaces, f"{name} is {variable.space}, so it is in the wrong list")
        _require(variable.align.bit_count() == 1, f"the alignment of {name} is not a power of two")
        _require(variable.size >= 0, f"{name} has a negative size")
        _require(variable.space is Space.SHARED or not variable.dynamic, f"{name} cannot be dynamic")


class _FunctionVerifier:
    def __init__(self, program: Program, function: Function) -> None:
        self.program = program
        self.function = function
        self.blocks = set(function.blocks)
        self.variables = {*program.variables, *function.locals}
        self.definitions: dict[Value, tuple[Block, int]] = {}
        # Where the checks have got to, for the message.
        self.block: Block | None = None
        self.instr: Instr | None = None

    def run(self) -> None:
        try:
            _check_variables(self.function.locals, (Space.LOCAL,))
            _require(len(self.blocks) == len(self.function.blocks), "a block is listed twice")
            for block in self.function.blocks:
                self._check_block(block)
            dominators = Dominators(self.function.entry)
            for block in self.function.blocks:
                self._check_uses(block, dominators)
        except VerifyError as error:
            raise VerifyError(f"{self._place()}: {error}") from None

    def _place(self) -> str:
        printer = Printer()
        printer.enter(self.function)
        block = f", {printer.label(self.block)}" if self.block else ""
        instr = f", `{printer.instr(self.instr)}`" if self.instr else ""
        return f"@{self.function.name}{block}{instr}"

    def _check_block(self, block: Block) -> None:
        self.block, self.instr = block, None
        _require(block.instrs, "the block is empty")
        self._define(block.params, block, _PARAMETER)
        for index, instr in enumerate(block.instrs):
            self.instr = instr
            is_last = index == len(block.instrs) - 1
            is_terminator = instr.op.effect is Effect.TERMINATOR
            _require(is_last == is_terminator, "a block's last instruction, and no other, is a terminator")
            self._define(instr.results, block, index)
            _check_attrs(instr)
            _check_signature(instr)
            _check_particulars(instr)
            self._check_names(instr)
            self._check_edges(instr)

    def _define(self, values: list[Value], block: Block, index: int) -> None:
        for value in values:
            _require(not isinstance(value, Const), "a constant cannot be defined")
            _require(value not in self.definitions, "a value is defined twice")
            _require(value.instr is self.instr, "a value's `instr` is not its definition")
            self.definitions[value] = (block, index)

    def _check_names(self, instr: Instr) -> None:
        """Check what refers to the rest of the program."""
        if instr.op is Op.ADDRESS:
            _require(instr.attrs.variable in self.variables, "the variable is not listed")
        elif instr.op is Op.RETURN:
            _require(self.function is not self.program.kernel, "a kernel ends by exit, not return")
            _require_types(instr.args, self.function.result_types, "the operands")
        elif instr.op is Op.CALL:
            _require(instr.attrs.callee in self.program.functions, "the callee is not in the program")
            callee = self.program.functions[instr.attrs.callee]
            _require(callee is not self.program.kernel, "a kernel cannot be called")
            _require_types(instr.args, _types(callee.entry.params), "the operands")
            _require_types(instr.results, callee.result_types, "the results")

    def _check_edges(self, instr: Instr) -> None:
        count = {Op.JUMP: 1, Op.BRANCH: 2, Op.SWITCH: len(instr.attrs.cases) + 1}.get(instr.op, 0)
        _require(len(instr.edges) == count, f"the number of edges should be {count}")
        for edge in instr.edges:
            _require(edge.target in self.blocks, "an edge leads out of the function")
            _require(edge.target is not self.function.entry, "an edge leads to the entry")
            _require_types(edge.args, _types(edge.target.params), "an edge's arguments")

    def _check_uses(self, block: Block, dominators: Dominators) -> None:
        self.block = block
        for index, instr in enumerate(block.instrs):
            self.instr = instr
            for value in instr.uses():
                if not isinstance(value, Const):
                    self._check_use(value, block, index, dominators)

    def _check_use(self, value: Value, block: Block, index: int, dominators: Dominators) -> None:
        _require(value in self.definitions, "it uses a value that the function does not define")
        if block not in dominators.position:
            return
        home, defined_at = self.definitions[value]
        if home is block:
            dominates = defined_at < index
        else:
            dominates = home in dominators.position and dominators.dominates(home, block)
        _require(dominates, "a definition does not dominate this use")


def _check_attrs(instr: Instr) -> None:
    if instr.attrs is not NO_ATTRS:
        for name, value, default in zip(Attrs._fields, instr.attrs, NO_ATTRS, strict=True):
            if value != default and name not in instr.op.attrs:
                raise VerifyError(f"{instr.op} has no attribute `{name}`")


def _check_signature(instr: Instr) -> None:
    op = instr.op
    operand_words = spell_out(op.operands, len(instr.args))
    result_words = spell_out(op.results, len(instr.results))
    if operand_words is None or result_words is None:
        raise _misfit(op)
    operands, results = _types(instr.args), _types(instr.results)
    implied = implied_types(op, instr.attrs, operands, results)
    for word, type, expected in zip(operand_words + result_words, operands + results, implied, strict=True):
        if expected is not None and type is not expected:
            raise _misfit(op, f": found {type} in place of {expected}")
        if word in _LETTER_ALLOWS and not _LETTER_ALLOWS[word](type):
            raise _misfit(op, f": {word} cannot be {type}")


def _misfit(op: Op, detail: str = "") -> VerifyError:
    return VerifyError(f"it does not fit `{' '.join((*op.operands, '->', *op.results))}`{detail}")


def _check_particulars(instr: Instr) -> None:
    """Check what a signature cannot say."""
    op, attrs = instr.op, instr.attrs
    if op in _CONVERSION_ALLOWS:
        source, result = instr.args[0].type, instr.result.type
        _require(_CONVERSION_ALLOWS[op](source, result), f"{op} cannot take {source} to {result}")
    elif op in MEMORY_ACCESSES:
        _check_access(instr)
    elif op is Op.MMA:
        _check_product(instr)
    elif op in (Op.LOAD_MATRIX, Op.STORE_MATRIX):
        _check_matrix_access(instr)
    elif op in (Op.GET, Op.SET):
        _require(attrs.cell is not None, "it names no cell")
    elif op in (Op.TO_GENERIC, Op.FROM_GENERIC):
        _require(attrs.space.address_type is Type.I32, f"a {attrs.space} address is already generic")
    elif op is Op.REDUCE:
        reduces = attrs.combine not in (Combine.EXCHANGE, Combine.INC, Combine.DEC)
        _require(reduces, f"{attrs.combine} is not a reduction")
    elif op is Op.SERVICE:
        count = _SERVICE_OPERANDS.get(attrs.service, len(instr.args))
        _require_types(instr.args, [Type.I64] * count, "the operands")
    elif op is Op.SWITCH:
        _require(len(set(attrs.cases)) == len(attrs.cases), "a case appears twice")
        largest = instr.args[0].type.all_ones
        _require(all(0 <= case <= largest for case in attrs.cases), "a case is out of range")


def _check_product(instr: Instr) -> None:
    product = instr.attrs.product
    if product is None or not product.is_valid:
        raise VerifyError("it names no valid product")
    _require_types(instr.args, product.operand_types, "the operands")
    _require_types(instr.results, product.result_types, "the results")
    may_round = instr.result.type is Type.F64
    _require(may_round or instr.attrs.rounding is Rounding.NEAREST, "only an f64 product has a rounding")


def _check_matrix_access(instr: Instr) -> None:
    layout, space = instr.attrs.fragment, instr.attrs.space
    if layout is None or not layout.is_one_matrix or layout.bits < 8 or layout.rows > WARP_SIZE:
        raise VerifyError("it names no layout that memory can hold")
    widths = [value.type.bits for value in instr.results or instr.args[1:]]
    expected = [layout.register_bits] * layout.register_count
    _require(widths == expected, f"it should have {len(expected)} registers of {layout.register_bits} bits")
    _require(space in (Space.GENERIC, Space.GLOBAL, Space.SHARED), f"{space} memory holds no matrices")


def _check_access(instr: Instr) -> None:
    type = (instr.results or instr.args)[-1].type
    _require(type is not Type.PRED, "memory holds no predicates")
    is_read_only = instr.attrs.space in (Space.CONSTANT, Space.PARAM)
    _require(instr.op is Op.LOAD or not is_read_only, f"{instr.attrs.space} memory is read-only")
    combines_floats = instr.attrs.combine in (Combine.ADD, Combine.EXCHANGE)
    _require(combines_floats or not type.is_float, f"{instr.attrs.combine} does not combine floats")
