"""Repairs a device function: the model rewrites it in CUDA that the rules can port, and `verify` judges that.

So a model's device code is only ever run confined, with every access checked and on fresh data, and none of
it needs the target's compiler or hardware.
"""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pobi.assist.answers import fenced
from pobi.assist.candidates import does_not_compile, kernel_named, matching_reference, require_agreement
from pobi.assist.dialogue import Dialogue, RejectedError, UnsolvedError, brief
from pobi.assist.functions import fingerprints, function_in
from pobi.assist.porting.draft import Draft
from pobi.assist.porting.places import Text
from pobi.assist.reach import VARIABLE, Probes
from pobi.capture.verify import Settings, Verdict
from pobi.capture.verify.candidate import Candidate, compile_candidate
from pobi.capture.verify.judge import judge
from pobi.capture.verify.reference import Recording, Reference
from pobi.containers import DEFAULT_CAPABILITY
from pobi.decompiler.demangling import short_name
from pobi.errors import PobiError
from pobi.port.findings import Check, Remark
from pobi.port.porting import Port
from pobi.port.rules import TITLES
from pobi.port.structure import Function

MARK = "// A model rewrote this function, and pobi verified it against the original."

_CONDITION = re.compile(r"(?m)^\s*#\s*(?:if|ifdef|ifndef|elif)\b(.*)")
_LONGEST_CONTEXT = 6000  # characters of the file before the function


class FunctionRepair:
    def __init__(
        self,
        draft: Draft,
        path: str,
        function: Function,
        recordings: Mapping[str, Sequence[Recording]],
        settings: Settings,
    ) -> None:
        self._draft, self._path, self._function = draft, path, function
        self._recordings, self._settings = recordings, replace(settings, seed=secrets.randbits(32))
        self._text = draft.text(path)
        self._units = draft.project.including({path})
        self._part = draft.project.only({each for unit in self._units for each in draft.project.reach(unit)})
        self._users: dict[tuple[str, str], Reference] = {}  # the kernels that hold it, by file and name
        self._candidates: dict[str, Candidate] = {}  # the files that include it, compiled as they are now
        self._remarks_elsewhere: list[Remark] = []

    def run(self, remarks: Sequence[Remark], dialogue: Dialogue) -> str:
        """Changes the draft, and returns the evidence. Otherwise raises UnsolvedError."""
        try:
            self._require_testable(remarks)
        except PobiError as error:
            raise UnsolvedError(f"no answer could be verified. {brief(str(error))}") from None
        self._remarks_elsewhere = self._split_troubles(self._draft.make_port(self._part), {}, self._text)[1]
        return dialogue.solve(f"{self._path}: {self._function.name}", self._question(remarks), self._check)

    def _require_testable(self, remarks: Sequence[Remark]) -> None:
        function, text = self._function, self._text
        conditions = _CONDITION.findall(text.text, function.start, function.end)
        if any("__CUDA_ARCH__" not in each for each in conditions):
            raise RejectedError("It has branches for the preprocessor, of which only one is compiled.")
        spans = [text.span(range(remark.line, remark.line + 1)) for remark in remarks]
        probes = Probes(text.text, function, spans)
        with self._changed({(0, len(text.text)): probes.probed()}):
            probed = self._compiled()
        untouched = self._compiled()
        for unit, candidate in probed.items():
            for kernel, code in fingerprints(candidate, DEFAULT_CAPABILITY).items():
                if VARIABLE in code:
                    recordings = self._recordings.get(kernel, [])
                    self._users[unit, kernel] = matching_reference(
                        recordings, untouched[unit], kernel, self._settings
                    )
        if not self._users:
            raise RejectedError("No kernel uses it.")
        if line := self._first_unreached(probes, probed):
            raise RejectedError(f"No recorded launch or fresh case reaches `{line}`.")

    def _first_unreached(self, probes: Probes, probed: Mapping[str, Candidate]) -> str | None:
        for (unit, kernel), reference in self._users.items():
            probes.run(probed[unit], kernel, reference, self._settings)
        return probes.first_unreached()

    def _require_all_reached(self, contents: bytes) -> None:
        text = Text(contents)
        function = text.structure.owner_of(self._function.start)
        assert function is not None
        probes = Probes(text.text, function)
        with self._changed({(0, len(self._text.text)): probes.probed()}):
            line = self._first_unreached(probes, self._compiled())
        if line:
            raise RejectedError(f"No test reaches `{line}`, so it cannot be verified. Do without it.")

    def _check(self, answer: str) -> str:
        new = function_in(answer, self._function.name)
        statements = re.sub(r"\A[ \t]*\n", "", answer[new.body + 1 : new.end])
        body = f"{{\n  {MARK}\n{statements}"
        change = {(self._function.body, self._function.end): body}
        with self._changed(change):
            self._compiled()
            self._require_ported(self._draft.make_port(self._part), {})
            verdicts: list[Verdict] = []
            for verdict in self._verdicts():
                require_agreement(verdict, on_new_data=True)
                verdicts.append(verdict)
        self._require_all_reached(self._text.replaced(change))
        with self._changed(change):
            port = self._draft.make_port(self._draft.project)
            checks = self._draft.check(port)
            self._require_ported(port, checks, is_whole=True)
            self._require_no_new_failure(checks)
        self._draft.write(self._path, self._text.replaced(change))
        self._draft.port, self._draft.checks = port, checks
        recorded = sum(verdict.recorded_launches for verdict in verdicts)
        fresh = sum(verdict.fresh_cases for verdict in verdicts)
        return f"As CUDA it agrees on {recorded} recorded launch(es) and {fresh} fresh case(s)."

    def _require_ported(self, port: Port, checks: Mapping[str, Check], is_whole: bool = False) -> None:
        text = self._draft.text(self._path)
        inside, elsewhere = self._split_troubles(port, checks, text)
        if inside:
            raise RejectedError("\n".join(["It still cannot be ported:", *_listed(inside, text)]))
        if not is_whole and len(elsewhere) > len(self._remarks_elsewhere):
            known = {each.reason for each in self._remarks_elsewhere}
            new = [each for each in elsewhere if each.reason not in known] or elsewhere
            raise RejectedError(f"Now something else cannot be ported. {new[0].reason}")

    def _split_troubles(
        self, port: Port, checks: Mapping[str, Check], text: Text
    ) -> tuple[list[Remark], list[Remark]]:
        """Those in the function, and the others."""
        function = text.structure.owner_of(self._function.start)
        lines = text.lines_of(function) if function else range(0)
        inside: list[Remark] = []
        elsewhere: list[Remark] = []
        for path, remarks in self._draft.troubles(port, checks).items():
            for remark in remarks:
                (inside if path == self._path and remark.line in lines else elsewhere).append(remark)
        return inside, elsewhere

    def _require_no_new_failure(self, checks: Mapping[str, Check]) -> None:
        """A file that did not compile may fail for other places, which are yet to be repaired."""
        differing = tuple(f"kernel {short_name(kernel)} differs" for _, kernel in self._users)
        for path, check in checks.items():
            was_sound = path in self._draft.checks and not self._draft.checks[path].failure
            if check.failure and (was_sound or check.failure.startswith(differing)):
                raise RejectedError(f"It is right as CUDA, but its port fails: {check.failure}")

    @contextmanager
    def _changed(self, parts: Mapping[tuple[int, int], str]) -> Iterator[None]:
        self._draft.write(self._path, self._text.replaced(parts))
        self._candidates = {}
        try:
            yield
        finally:
            self._draft.write(self._path, self._text.replaced({}))
            self._candidates = {}

    def _compiled(self) -> dict[str, Candidate]:
        project = self._draft.project
        for unit in (each for each in self._units if each not in self._candidates):
            flags = [*project.flags_of(unit), f"-I{project.root}"]
            try:
                self._candidates[unit] = compile_candidate(
                    project.root / unit, DEFAULT_CAPABILITY, self._draft.original.folder, flags
                )
            except PobiError as error:
                raise does_not_compile(error, project.root) from None
        return self._candidates

    def _verdicts(self) -> Iterator[Verdict]:
        for (unit, kernel), reference in self._users.items():
            candidate = self._compiled()[unit]
            yield judge(reference, candidate.code, kernel_named(candidate, kernel), self._settings)

    def _question(self, remarks: Sequence[Remark]) -> str:
        function, text = self._function, self._text
        start = text.span(text.lines_of(function))[0]
        context = text.text[max(start - _LONGEST_CONTEXT, 0) : start]
        before = (
            f"\nThis comes before it in its file:\n\n{fenced(context, 'cuda')}\n" if context.strip() else ""
        )
        listed = "\n".join(_listed(remarks, text))
        title = TITLES[self._draft.target]
        return f"""A tool ports CUDA to {title} by fixed rules. It cannot port these places:

{listed}
{before}
Rewrite the body of this function without them, in plain CUDA C++:

{fenced(text.text[start : function.end], "cuda")}

It must leave the same memory as before, for any input and any grid, and will be tested on new data. Keep \
its name and parameters, and its comments where they still hold. Only its body is used: write helpers as \
lambdas, and use no directive of the preprocessor but #pragma unroll.

Answer with the whole function in one code block.""".replace("\r\n", "\n")


def _listed(remarks: Sequence[Remark], text: Text) -> list[str]:
    lines = (f"- `{text.lines[each.line - 1].strip()}`: {each.reason} {each.suggestion}" for each in remarks)
    return list(dict.fromkeys(line.rstrip() for line in lines))
