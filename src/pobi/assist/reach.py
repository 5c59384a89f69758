"""Finds the statements of a function that no test runs. Agreement on those tests says nothing about them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from tree_sitter import Node

from pobi.capture.memory import Region
from pobi.capture.verify import Settings
from pobi.capture.verify.candidate import Candidate
from pobi.capture.verify.reference import Reference
from pobi.capture.verify.runner import Runner
from pobi.port.structure import Function

VARIABLE = "pobi_reached"

_BLOCKS = ("compound_statement", "case_statement")
_UNMARKED = (*_BLOCKS, "labeled_statement", "attributed_statement")
_UNUSED_ADDRESS = 0x6F00_0000_0000
_SECONDS = 120


class Probes:
    """Each statement gets one before it, which sets a byte of a variable."""

    def __init__(self, text: str, function: Function, needed: Sequence[tuple[int, int]] = ()) -> None:
        """Those in a branch of the preprocessor may not be compiled, and count only in the `needed` spans."""
        self._text = text
        self._statements = [
            node
            for node, is_conditional in _statements(function.node, False)
            if not is_conditional
            or any(node.start_byte < end and start < node.end_byte for start, end in needed)
        ]
        self._reached = np.zeros(len(self._statements) + 1, np.uint8)

    def probed(self) -> str:
        """The whole text."""
        insertions: list[tuple[int, int, str]] = []
        for number, node in enumerate(self._statements):
            is_alone = node.parent is not None and not node.parent.type.startswith((*_BLOCKS, "preproc"))
            insertions.append(
                (_before_pragmas(node), 1, f"{'{' if is_alone else ''}{VARIABLE}[{number}] = 1;\n")
            )
            if is_alone:
                insertions.append((node.end_byte, 0, "}"))
        text = self._text
        for position, _, inserted in sorted(insertions, reverse=True):
            text = text[:position] + inserted + text[position:]
        # The first line may hold the compiler's options.
        first_line = text.partition("\n")[0] if text.startswith("// nvcc") else ""
        declaration = f"__device__ unsigned char {VARIABLE}[{len(self._reached)}];"
        return f"{first_line}\n#ifndef POBI_PROBES\n#define POBI_PROBES\n{declaration}\n#endif\n{text}"

    def run(self, candidate: Candidate, kernel: str, reference: Reference, settings: Settings) -> None:
        """On the cases that `judge` would take with these settings, until all is reached."""
        assert settings.seed is not None
        marks = Region(_UNUSED_ADDRESS, np.zeros_like(self._reached), variable=VARIABLE)
        with Runner(candidate.code, kernel, reference.capability, settings.memory, is_checked=True) as runner:
            for case in reference.all_cases(settings.seed):
                if self.first_unreached() is None:
                    return
                outcome = runner.run(replace(case, regions=[*case.regions, marks]), _SECONDS)
                if not outcome.fault and not outcome.race:
                    self._reached |= outcome.contents[-1]

    def first_unreached(self) -> str | None:
        """Its first line."""
        for node, is_reached in zip(self._statements, self._reached, strict=False):
            if not is_reached:
                return self._text[node.start_byte : node.end_byte].splitlines()[0].strip()
        return None


def _statements(parent: Node, is_conditional: bool) -> Iterator[tuple[Node, bool]]:
    for node in parent.named_children:
        is_statement = node.type.endswith(("_statement", "_loop")) and node.type not in _UNMARKED
        is_declaration = node.type == "declaration" and parent.type.startswith((*_BLOCKS, "preproc"))
        if is_statement or is_declaration:
            yield node, is_conditional
        yield from _statements(node, is_conditional or node.type.startswith("preproc"))


def _before_pragmas(statement: Node) -> int:
    """Nothing may come between `#pragma unroll` and its loop. The line before that has always ended."""
    node = statement
    while node.prev_named_sibling is not None and node.prev_named_sibling.type == "preproc_call":
        node = node.prev_named_sibling
    return node.start_byte
