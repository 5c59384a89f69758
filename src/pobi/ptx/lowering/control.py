"""Branches and the ways in which a thread ends (PTX ISA 9.7.12)."""

from pobi.errors import InvalidPtxError
from pobi.ir.nodes import Block
from pobi.ir.ops import Op
from pobi.ir.types import Type
from pobi.ptx.lowering.calls import return_results
from pobi.ptx.lowering.emitter import Emitter
from pobi.ptx.lowering.forms import Form, lowers
from pobi.ptx.source import quote
from pobi.ptx.syntax import Label, Name, Operand, Targets


@lowers("bra")
def branch(code: Emitter, form: Form) -> None:
    [label] = form.operands(1)
    form.take("uni")
    target = _labelled_block(code, label)
    following = code.function.add_block()
    if code.guard is None:
        code.jump(target)
    else:
        code.branch(code.guard, target, following)
    code.block = following


@lowers("brx", pure=False)
def indexed_branch(code: Emitter, form: Form) -> None:
    index, table = form.operands(2)
    form.require_one("idx")
    form.take("uni")
    targets = table.scope.find_label(table.text) if isinstance(table, Name) else None
    if not isinstance(targets, Targets):
        raise InvalidPtxError("its second operand is no list of targets; declare one with `.branchtargets`")
    cases = {number: _labelled_block(code, name) for number, name in enumerate(targets.names)}
    out_of_range = code.function.add_block()
    code.switch(code.read(index, Type.I32), cases, out_of_range)
    code.block = out_of_range
    code.end_block(Op.TRAP)


@lowers("ret", pure=False)
def return_(code: Emitter, form: Form) -> None:
    form.operands(0)
    form.take("uni")
    return_results(code)


@lowers("exit", pure=False)
def exit_(code: Emitter, form: Form) -> None:
    form.operands(0)
    code.end_block(Op.EXIT)


@lowers("trap brkpt", pure=False)
def trap(code: Emitter, form: Form) -> None:
    """With no debugger to resume it, a breakpoint ends the launch too."""
    form.operands(0)
    code.end_block(Op.TRAP)


def _labelled_block(code: Emitter, name: Operand) -> Block:
    assert isinstance(name, Name)
    label = name.scope.find_label(name.text)
    if not isinstance(label, Label):
        raise InvalidPtxError(
            f"there is no label {quote(name.text)} in scope; add it or correct its spelling"
        )
    return code.block_of(label)
