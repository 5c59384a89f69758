"""Finds the CUDA source behind a line of PTX, from `.loc` and `.file` (PTX ISA 11.5).

Translation skips these directives. They are read here, one function at a time, only on request.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from pobi.ptx.scanner import Unit
from pobi.ptx.syntax import FunctionDeclaration, Span

_POSITION = r"(\d{1,10})\s+(\d{1,10})\s+(\d{1,10})"
_LOC = re.compile(
    rf"""\.loc\s+{_POSITION}
    (?:\s*,\s*function_name\s+([\w$.%]+)(?:\s*\+\s*(\d{{1,10}}))?)?
    (?:\s*,\s*inlined_at\s+{_POSITION})?""",
    re.VERBOSE | re.ASCII,
)
_STRING_SECTION = re.compile(r"\.section\s+(\.debug_str)\s*\{([^}]*+)\}")
_LABEL_OR_BYTE = re.compile(r"([\w$%]++)\s*+:|(?<![\w$%])(\d{1,3})\b|[\w$%]+", re.ASCII)
_DEEPEST_INLINING = 256

_Key = tuple[int, int, int]  # a file's number, a line and a column


@dataclass(frozen=True)
class SourcePosition:
    file: str
    line: int
    column: int
    function: str  # as the compiler names it, so usually mangled; empty if it does not


@dataclass(frozen=True)
class Location:
    module: int  # counts the linked sources from 0
    ptx_line: int  # within that source
    positions: tuple[SourcePosition, ...]  # the innermost, then each call that it was inlined at


class Locator:
    """Answers for one source."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._functions = sorted(
            (
                (symbol.span, symbol.name)
                for symbol in unit.symbols.values()
                if isinstance(symbol, FunctionDeclaration) and symbol.span is not None
            ),
            key=lambda function: function[0].start,
        )
        self._tables: dict[Span, list[tuple[int, tuple[SourcePosition, ...]]]] = {}

    def positions(self, line: int) -> tuple[SourcePosition, ...]:
        after = bisect_right(self._functions, line, key=lambda function: function[0].first_line)
        if not after:
            return ()
        span, name = self._functions[after - 1]
        if span not in self._tables:
            self._tables[span] = self._read_table(span, name)
        table = self._tables[span]
        after = bisect_right(table, line, key=lambda row: row[0])
        return table[after - 1][1] if after else ()

    def _read_table(self, span: Span, function: str) -> list[tuple[int, tuple[SourcePosition, ...]]]:
        """The PTX line of each `.loc` in a function, with what it says."""
        text = self._unit.source.text
        table = []
        latest: dict[_Key, tuple[SourcePosition, ...]] = {}
        line, counted_to = span.first_line, span.start
        for match in _LOC.finditer(text, span.start, span.end):
            line += text.count("\n", counted_to, match.start())
            counted_to = match.start()
            key = int(match[1]), int(match[2]), int(match[3])
            if match[6] is None:
                positions = self._position(key, function)
            else:
                # `inlined_at` repeats an earlier `.loc`, which may be inlined in its turn.
                call = int(match[6]), int(match[7]), int(match[8])
                callers = latest.get(call) or self._position(call, function)
                positions = self._position(key, self._string(match[4], int(match[5] or 0))) + callers
            latest[key] = positions = positions[:_DEEPEST_INLINING]
            table.append((line, positions))
        return table

    def _position(self, key: _Key, function: str) -> tuple[SourcePosition, ...]:
        """Empty for line 0, which marks code that belongs to no one line."""
        number, line, column = key
        file = self._unit.source.files.get(number)
        return (SourcePosition(file, line, column, function),) if file is not None and line else ()

    def _string(self, label: str | None, offset: int) -> str:
        labels, content = self._string_section
        if label not in labels:
            return ""
        start = labels[label] + offset
        return content[start : content.find(0, start)].decode(errors="replace")

    @cached_property
    def _string_section(self) -> tuple[dict[str, int], bytes]:
        labels: dict[str, int] = {}
        content = bytearray()
        for name, body in _STRING_SECTION.findall(self._unit.source.text):
            labels.setdefault(name, 0)
            for label, number in _LABEL_OR_BYTE.findall(body):
                if label:
                    labels[label] = len(content)
                elif number:
                    content.append(int(number) & 0xFF)
        return labels, bytes(content) + b"\0"
