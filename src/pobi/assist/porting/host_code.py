"""Repairs the host's statements in the port itself. Only a program's output can show that to be right."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pobi.assist.answers import fenced
from pobi.assist.dialogue import Dialogue, RejectedError, UnsolvedError
from pobi.assist.functions import open_brackets, require_plain
from pobi.assist.porting.draft import Draft
from pobi.assist.porting.places import LineMap, Text
from pobi.port.findings import Check, Remark
from pobi.port.rules import TITLES
from pobi.port.tokens import tokenize

MARK = "// A model ported this."

_MOST_PLACES = 40
_AROUND = 25  # lines that the model is shown on each side of a place
_HEADING = re.compile(r"(?m)^[ \t]*//[ \t]*place[ \t]+([0-9]{1,4})[ \t]*$\n?")
_SYSTEM_HEADER = re.compile(r"#\s*include\s*<\w[\w/+-]*(\.\w+)?>")
# What could fake a program's output, or reach beyond it. This stops a shortcut, and is no sandbox.
_FORBIDDEN = re.compile(
    r"\w*printf|f?puts|f?putc(har)?|f?write|c(out|err|log)|_?[eE]xit|quick_exit|return|goto|_*asm_*|system|"
    r"syscall|[fp]?open|dlopen|[io]?fstream|filesystem|exec[lv]\w*|v?fork|posix_spawnp?|socket|remove|unlink"
)
_EXPECTED = re.compile(r" and should be .*")
_UNSEEN = "A model ported this, and the program's output is the same without it."


@dataclass
class Place:
    path: str
    lines: range  # in the draft's copy of the source
    span: tuple[int, int]  # in the port
    is_statement: bool
    remarks: list[Remark] = field(default_factory=list)

    @property
    def reasons(self) -> str:
        return " ".join(dict.fromkeys(f"{each.reason} {each.suggestion}" for each in self.remarks))


class ProgramRepair:
    """All of a program's places go into one question, since it cannot be run until each is right."""

    def __init__(self, draft: Draft, main: str) -> None:
        self._draft, self._main = draft, main
        paths = {each for path in draft.original.files_of(main) for each in draft.project.reach(path)}
        troubles = draft.troubles(draft.port, draft.checks)
        self._ported = {
            path: draft.ported_text(draft.port, path) for path in sorted(paths) if troubles.get(path)
        }
        self.places = [place for path in self._ported for place in self._places_in(path, troubles[path])]

    def _places_in(self, path: str, remarks: Sequence[Remark]) -> list[Place]:
        source, ported = self._draft.text(path), self._ported[path]
        to_port = LineMap(source, ported)
        places: list[Place] = []
        for remark in (each for each in remarks if _is_the_hosts(source, each.line)):
            lines, is_statement = _lines_around(source, remark.line)
            if not places or lines.start >= places[-1].lines.stop:
                span = ported.span(range(to_port(lines.start), to_port(lines.stop - 1) + 1))
                places.append(Place(path, lines, span, is_statement))
            places[-1].remarks.append(remark)
        return places

    def run(self, dialogue: Dialogue) -> str:
        """Changes the draft's port, and returns the evidence. Otherwise raises UnsolvedError."""
        if len(self.places) > _MOST_PLACES:
            raise UnsolvedError(f"it has {len(self.places)} places, and a question may have {_MOST_PLACES}.")
        statements = [place for place in self.places if place.is_statement]
        unseen = [place for place in statements if not self._shows_in_output(place)]
        if len(unseen) == len(statements) > 0:
            raise UnsolvedError("no answer could be verified: the program's output is the same without them.")
        dialogue.solve(f"the host code of {self._main}", self._question(), self._check)
        for report in self._draft.port.reports:
            repaired = {line for place in self.places if place.path == report.path for line in place.lines}
            report.remarks = [remark for remark in report.remarks if remark.line not in repaired]
            for place in (each for each in unseen if each.path == report.path):
                report.remarks.append(Remark(place.lines.start, _UNSEEN, "Read what it wrote."))
            report.remarks.sort()
        return "The ported program gives the original's output."

    def _shows_in_output(self, place: Place) -> bool:
        """One that cannot be left out, as a declaration, counts as seen."""
        source = self._draft.text(place.path)
        without = source.replaced({source.span(place.lines): ";"})
        return self._draft.original.notices(self._main, {place.path: without})

    def _check(self, answer: str) -> None:
        draft, parts = self._draft, self._parts(answer)
        files = {
            path: text.replaced({place.span: code for place, code in parts if place.path == path})
            for path, text in self._ported.items()
        }
        port = replace(draft.port, files=draft.port.files | files)
        checks = draft.check(port)
        self._require_sound(checks)
        draft.port, draft.checks = port, checks

    def _parts(self, answer: str) -> list[tuple[Place, str]]:
        _, *pieces = _HEADING.split(answer)
        codes = dict(zip(map(int, pieces[::2]), pieces[1::2], strict=True))
        parts = []
        for number, place in enumerate(self.places, 1):
            if number not in codes:
                raise RejectedError(f"Your answer has no line `// place {number}`.")
            old = self._ported[place.path].text[slice(*place.span)]
            indent = old[: len(old) - len(old.lstrip())]
            _require_modest(old, codes[number].rstrip(), number)
            parts.append((place, f"{indent}{MARK}\n{codes[number].rstrip()}"))
        return parts

    def _require_sound(self, checks: Mapping[str, Check]) -> None:
        """The model is never told the right output, which it could simply write into the program."""
        own = self._draft.original.files_of(self._main)
        for path, check in checks.items():
            if check.failure and (path in own or not self._draft.checks[path].failure):
                raise RejectedError(f"{path} fails: {_EXPECTED.sub(', which is wrong', check.failure)}")
        if not checks[self._main].program_agrees:
            raise UnsolvedError(f"the port could not be run. {' '.join(checks[self._main].notes)}")

    def _question(self) -> str:
        listings = "\n\n".join(f"{path}:\n\n{fenced(self._listing(path), 'cpp')}" for path in self._ported)
        reasons = "\n".join(f"- place {number}: {each.reasons}" for number, each in enumerate(self.places, 1))
        title = TITLES[self._draft.target]
        return f"""A tool has ported this program from CUDA to {title}, but for the host code \
between the lines `// place N` and `// end`.

{listings}

{reasons}

Write what is to stand at each place, so that the program does the same as the original. Use only the \
standard library and what the port already links. Print nothing new, and do not leave the function.

Answer with one code block, in which each place's code, or nothing, follows its line `// place N`."""

    def _listing(self, path: str) -> str:
        text = self._ported[path]
        lines = dict(enumerate((line.rstrip("\r\n") for line in text.lines), 1))
        shown: set[int] = set()
        for number, place in (each for each in enumerate(self.places, 1) if each[1].path == path):
            first, last = map(text.line_at, place.span)
            lines[first] = f"// place {number}\n{lines[first]}"
            lines[last] += "\n// end"
            shown.update(range(first - _AROUND, last + _AROUND + 1))
        return "\n".join(_with_gaps(lines, shown))


def _with_gaps(lines: Mapping[int, str], shown: set[int]) -> Iterator[str]:
    for number, line in lines.items():
        if number in shown or number - 1 in shown:
            yield line if number in shown else "// ..."


def _is_the_hosts(source: Text, line: int) -> bool:
    function = source.function_on(line)
    if function is not None:
        return source.is_for_host(function)
    return line <= len(source.lines) and not re.search(
        r"__(device|constant|managed|global)__|define", source.lines[line - 1]
    )


def _lines_around(source: Text, line: int) -> tuple[range, bool]:
    """Those of the simple statement there, or else the line alone; and whether it is such a statement."""
    node = source.statement_on(line)
    if node is None or node.type not in ("expression_statement", "declaration"):
        return range(line, line + 1), False
    lines = range(source.line_at(node.start_byte), source.line_at(node.end_byte - 1) + 1)
    return lines, node.type == "expression_statement"


def _require_modest(old: str, new: str, number: int) -> None:
    require_plain(_SYSTEM_HEADER.sub("", new))
    if open_brackets(new) != open_brackets(old):
        raise RejectedError(f"At place {number}, the brackets do not match as they did.")
    added = {token.text for token in tokenize(new)} - {token.text for token in tokenize(old)}
    if words := sorted(filter(_FORBIDDEN.fullmatch, added)):
        raise RejectedError(f"At place {number}, do without `{words[0]}`.")
