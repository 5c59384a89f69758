"""Calls, direct and indirect, and both ends of passing arguments and results."""

from collections.abc import Sequence
from dataclasses import dataclass

from pobi.errors import InvalidPtxError, UnsupportedError
from pobi.ir.nodes import Attrs, Const, Value
from pobi.ir.ops import Op
from pobi.ir.types import Fault, Type
from pobi.ptx.lowering.emitter import Emitter, all_elements, elements_of
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.lowering.parameters import (
    all_word_types,
    copy_to_local_memory,
    count_words,
    read_words,
    word_types,
    write_words,
)
from pobi.ptx.lowering.stack import enter_frame, leave_frame
from pobi.ptx.lowering.system_calls import SYSTEM_CALLS, emit_system_call
from pobi.ptx.scanner import is_defined
from pobi.ptx.source import quote
from pobi.ptx.syntax import (
    Arguments,
    FunctionDeclaration,
    Name,
    Operand,
    Register,
    Signature,
    Targets,
    VariableDeclaration,
)


@dataclass
class _CallSite:
    results: list[Operand]
    arguments: list[Operand]


def receive_arguments(code: Emitter) -> None:
    """Start a function by moving the entry block's parameters into its formal ones."""
    if code.declaration.needs_clusters:
        raise UnsupportedError("pobi cannot run clusters of several blocks")
    if code.declaration.is_kernel:
        return
    enter_frame(code)
    signature = code.declaration.signature
    code.function.result_types = all_word_types(signature.results)
    for formal in signature.parameters:
        words = [code.function.entry.add_param(type) for type in word_types(formal)]
        if formal.space == "reg":
            _write_registers(code, code.body.register_formals[formal], words)
        elif formal.is_open_array:
            code.open_arrays[formal] = words[0]
        else:
            write_words(code, formal, words)


def return_results(code: Emitter) -> None:
    if code.declaration.is_kernel:
        code.end_block(Op.EXIT)
        return
    words = []
    for formal in code.declaration.signature.results:
        if formal.space == "reg":
            words += _read_registers(code, code.body.register_formals[formal], formal)
        else:
            words += read_words(code, formal)
    leave_frame(code)
    code.end_block(Op.RETURN, words)


def _read_registers(code: Emitter, operand: Operand, formal: VariableDeclaration) -> list[Value]:
    types = word_types(formal)
    return list(map(code.read, elements_of(operand, len(types)), types))


def _write_registers(code: Emitter, operand: Operand, words: Sequence[Value]) -> None:
    for register, word in zip(elements_of(operand, len(words)), words, strict=True):
        code.write(register, word)


@lowers("call", pure=False)
def call(code: Emitter, form: Form) -> None:
    """`call (results), callee, (arguments), targets`, where all but the callee may be missing."""
    form.take("uni")
    rest = list(form.operands(1, 2, 3, 4))
    results = _pop_list(rest)
    callee = rest.pop(0) if rest else None
    site = _CallSite(results, _pop_list(rest))
    if isinstance(callee, Name) and not rest:
        function = _resolve_function(code, callee)
        if function.source is not code.declaration.source and not function.signature.results:
            # Numba declares a result for C's void functions, and never reads it. Linking LTO IR allows that.
            site.results = []
        _emit_call(code, site, function, _read_arguments(code, site, function.signature))
    elif isinstance(callee, Register) and len(rest) == 1 and isinstance(rest[0], Name):
        _emit_indirect_call(code, site, code.read(callee, Type.I64), rest[0])
    else:
        raise InvalidPtxError("it has no callee; name a function, or a register and a `.callprototype`")


def _pop_list(operands: list[Operand]) -> list[Operand]:
    first = operands[0] if operands else None
    if not isinstance(first, Arguments):
        return []
    del operands[0]
    return first.elements


def _resolve_function(code: Emitter, name: Name) -> FunctionDeclaration:
    function = code.resolve(name)
    if not isinstance(function, FunctionDeclaration) or function.is_kernel:
        raise InvalidPtxError(f"{quote(name.text)} cannot be called; name a `.func`")
    return function


def _emit_indirect_call(code: Emitter, site: _CallSite, address: Value, targets: Name) -> None:
    signature, candidates = _possible_callees(code, targets)
    arguments = _read_arguments(code, site, signature)
    blocks = {
        function: code.function.add_block() for function in candidates if _can_serve(function, signature)
    }
    no_match, after = code.function.add_block(), code.function.add_block()
    function_id = code.symbols.linker.function_id
    code.switch(address, {function_id(function): block for function, block in blocks.items()}, no_match)
    for function, block in blocks.items():
        code.block = block
        _emit_call(code, site, function, arguments)
        code.jump(after)
    code.block = no_match
    code.end_block(Op.TRAP, fault=Fault.BAD_CALL)
    code.block = after


def _possible_callees(code: Emitter, targets: Name) -> tuple[Signature, list[FunctionDeclaration]]:
    """A call names a prototype, a .calltargets list or an array of function addresses."""
    labelled = targets.scope.find_label(targets.text)
    if isinstance(labelled, Signature):
        return labelled, code.symbols.linker.address_taken
    if isinstance(labelled, Targets):
        names = labelled.names
    else:
        table = code.resolve(targets)
        fields = table.address_fields if isinstance(table, VariableDeclaration) else []
        names = [Name(field.symbol, targets.scope) for field in fields]
    if not names:
        raise InvalidPtxError(f"{quote(targets.text)} lists no functions; name a `.callprototype`")
    functions = [_resolve_function(code, name) for name in names]
    return functions[0].signature, functions


def _can_serve(function: FunctionDeclaration, signature: Signature) -> bool:
    if function.is_kernel or not (is_defined(function) or function.name in SYSTEM_CALLS):
        return False
    return _shape(function.signature) == _shape(signature)


def _shape(signature: Signature) -> tuple[list[list[Type]], list[list[Type]]]:
    return list(map(word_types, signature.results)), list(map(word_types, signature.parameters))


def _emit_call(code: Emitter, site: _CallSite, function: FunctionDeclaration, arguments: list[Value]) -> None:
    formals = function.signature.results
    result_types = all_word_types(formals)
    count_words(code, len(arguments) + len(result_types))
    if function.name in SYSTEM_CALLS and not is_defined(function):
        words = emit_system_call(code, function.name, arguments, result_types)
    else:
        attrs = Attrs(callee=code.symbols.require(function))
        words = code.emit(Op.CALL, arguments, result_types, attrs).results
    if site.results:
        _write_results(code, site.results, formals, words)


def _read_arguments(code: Emitter, site: _CallSite, signature: Signature) -> list[Value]:
    operands, formals = site.arguments, signature.parameters
    variadic: list[Value] = []
    if formals and formals[-1].is_open_array:
        formals = formals[:-1]
        if len(operands) == len(formals) + 1:
            operands, variadic = operands[:-1], [_pass_open_array(code, operands[-1])]
        else:
            variadic = [Const(Type.I32, 0)]  # a call with no variadic arguments may leave the array out
    _check_count("arguments", operands, formals)
    words: list[Value] = []
    for operand, formal in zip(operands, formals, strict=True):
        parameter = _as_parameter(code, operand, formal)
        words += read_words(code, parameter) if parameter else _read_registers(code, operand, formal)
    return words + variadic


def _pass_open_array(code: Emitter, operand: Operand) -> Value:
    variable = operand.variable if isinstance(operand, Name) else None
    if variable is None or variable.space != "param" or variable in code.kernel_offsets:
        raise InvalidPtxError("its last argument is no array; declare a .param variable for the call")
    return code.open_arrays.get(variable) or copy_to_local_memory(code, variable)


def _write_results(
    code: Emitter, operands: list[Operand], formals: list[VariableDeclaration], words: Sequence[Value]
) -> None:
    _check_count("results", operands, formals)
    for operand, formal in zip(operands, formals, strict=True):
        count = len(word_types(formal))
        if parameter := _as_parameter(code, operand, formal):
            write_words(code, parameter, words[:count])
        else:
            _write_registers(code, operand, words[:count])
        words = words[count:]


def _as_parameter(code: Emitter, operand: Operand, formal: VariableDeclaration) -> VariableDeclaration | None:
    """The .param variable that an operand names, or None if it is none. It must fit the formal."""
    variable = operand.variable if isinstance(operand, Name) else None
    if variable is None or variable.space != "param":
        variable = None
        fits = len(word_types(formal)) == len(all_elements(operand))
    else:
        fits = word_types(variable) == word_types(formal) and variable not in code.kernel_offsets
        fits = fits and not variable.is_open_array
    if not fits:
        raise InvalidPtxError(
            f"what is given for {quote(formal.name)} does not fit it; "
            f"declare a .param variable of {formal.size} bytes for the call"
        )
    return variable


def _check_count(what: str, operands: list[Operand], formals: list[VariableDeclaration]) -> None:
    if len(operands) != len(formals):
        raise InvalidPtxError(
            f"it has {len(operands)} {what}; give the {len(formals)} that the callee declares"
        )
