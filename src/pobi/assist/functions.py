"""Takes one function out of a model's answer, so that nothing else that it wrote reaches a file."""

import re

from pobi.assist.dialogue import RejectedError
from pobi.capture.elements import read_module
from pobi.capture.verify.candidate import Candidate
from pobi.errors import PobiError
from pobi.ir.printer import print_program
from pobi.ir.types import Space
from pobi.port.structure import Function, Structure
from pobi.port.tokens import Kind, Token, tokenize

_BRACKETS = {")": "(", "]": "[", "}": "{"}
_DIGRAPH = re.compile(r"<%|%>|%:|\?\?[=/<>]")
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def function_in(answer: str, name: str) -> Function:
    """An answer's only function counts under any name, since models tidy up mangled ones."""
    every = Structure(answer).functions
    found = every if len(every) == 1 else [function for function in every if function.name == name]
    if not found:
        raise RejectedError(f"Your answer holds no whole definition of {name}.")
    require_plain(answer[found[-1].start : found[-1].end])
    if open_brackets(answer[found[-1].body + 1 : found[-1].end - 1]):
        raise RejectedError(f"The brackets of {name} do not match.")
    return found[-1]


def require_plain(code: str, directives: tuple[str, ...] = ()) -> None:
    """With the preprocessor, what is verified could differ from what another compiler is given."""
    tokens = tokenize(code)
    allowed = [["pragma", "unroll"], *([name] for name in directives)]
    for place in (place for place, token in enumerate(tokens) if token.text in ("#", "##", "_Pragma")):
        following = [token.text for token in tokens[place + 1 : place + 3]]
        if tokens[place].directive != place or not any(following[: len(each)] == each for each in allowed):
            names = " and ".join(f"#{' '.join(each)}" for each in allowed)
            raise RejectedError(f"Use no directive of the preprocessor but {names}.")
    if _HIDDEN.search(code) or _DIGRAPH.search(_without_words(tokens)) or re.search(r"\\[ \t]*(\n|\Z)", code):
        raise RejectedError("Use no control characters, digraphs or continued lines.")
    if tokenize(f"{code}\n;")[-1].start != len(code) + 1:
        raise RejectedError("A comment or a string is not closed.")


def _without_words(tokens: list[Token]) -> str:
    return "".join(token.text if token.kind is Kind.SIGN else " " for token in tokens)


def open_brackets(code: str) -> str:
    """Those that have no partner in it."""
    unmatched: list[str] = []
    for text in (token.text for token in tokenize(code) if token.text in {*_BRACKETS, *_BRACKETS.values()}):
        if unmatched and unmatched[-1] == _BRACKETS.get(text):
            unmatched.pop()
        else:
            unmatched.append(text)
    return "".join(unmatched)


def fingerprints(candidate: Candidate, capability: int) -> dict[str, str]:
    """For each kernel, a text that two have in common only if they are the same but for local names."""
    module = read_module(candidate.code, capability)
    texts = {}
    for name in module.interfaces:
        try:
            program = module.translate(name)
        except PobiError as error:
            texts[name] = str(error)
            continue
        for number, variable in enumerate(program.variables):
            variable.name = f"shared{number}" if variable.space is Space.SHARED else variable.name
        for instr in (instr for function in program.functions.values() for instr in function.instructions()):
            instr.line = 0
        used = {variable.name for variable in program.variables}
        texts[name] = (
            f"{print_program(program)}{[each for each in module.index.variables if each.name in used]}"
        )
    return texts
