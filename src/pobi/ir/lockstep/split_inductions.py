"""Splits a loop variable that differs between lanes, but steps alike in all, into a start and a distance.

    loop(p):  ...  jump loop(p + step)      becomes      loop(d):  p = start + d  ...  jump loop(d + step)

The distance is uniform and the start does not change, so whatever is learnt about the start before
the loop, such as that its lanes are contiguous, holds in every iteration.
"""

from pobi.ir.builder import Builder
from pobi.ir.cfg import incoming_edges
from pobi.ir.lockstep.analysis import Analysis
from pobi.ir.lockstep.linear import LinearForm, LinearForms
from pobi.ir.nodes import Block, Const, Function, Instr, Value
from pobi.ir.ops import Op


def run(function: Function, analysis: Analysis) -> bool:
    """The analysis is out of date if this reports a change."""
    forms = LinearForms(analysis)
    position = analysis.schedule.position
    changed = False
    for header, incoming in incoming_edges(function).items():
        sources = sorted((source for source, _ in incoming), key=position.__getitem__)
        if not sources or position[sources[-1]] < position[header]:
            continue
        preheader, latch = sources
        for index, param in enumerate(header.params):
            if not param.type.is_int or analysis.shape(param).exact:
                continue
            step = forms.of(latch.edges[0].args[index]).plus(LinearForm(0, {param: -1}))
            if all(analysis.shape(term).is_uniform for term in step.terms):
                _split(function, preheader, latch, index, step)
                changed = True
    return changed


def _split(function: Function, preheader: Block, latch: Block, index: int, step: LinearForm) -> None:
    entering, repeating = preheader.edges[0], latch.edges[0]
    header = entering.target
    variable = header.params[index]
    distance = header.params[index] = Value(variable.type)
    variable.instr = Instr(Op.ADD, [entering.args[index], distance], results=[variable])
    header.instrs.insert(0, variable.instr)
    entering.args[index] = Const(variable.type, 0)

    jump = latch.instrs.pop()
    builder = Builder(function, latch)
    advanced = builder.op(Op.ADD, distance, step.constant)
    for term, factor in step.terms.items():
        advanced = builder.op(Op.ADD, advanced, builder.op(Op.MUL, term, factor))
    repeating.args[index] = advanced
    latch.instrs.append(jump)
