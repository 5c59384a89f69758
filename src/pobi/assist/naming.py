"""Has a model name and comment decompiled code, one function at a time."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pobi.assist.answers import fenced
from pobi.assist.candidates import compile_text, kernel_named, matching_reference, require_agreement
from pobi.assist.dialogue import Dialogue, RejectedError, UnsolvedError, brief
from pobi.assist.functions import fingerprints, function_in, require_plain
from pobi.assist.models.messages import ModelError
from pobi.assist.reach import Probes
from pobi.capture.verify import Settings
from pobi.capture.verify.candidate import Candidate
from pobi.capture.verify.judge import judge
from pobi.capture.verify.reference import Recording
from pobi.containers import DEFAULT_CAPABILITY
from pobi.decompiler.demangling import short_name
from pobi.port.structure import Function, Structure
from pobi.port.tokens import COMMENT

_LINKAGE = 'extern "C" '
_MARK = "// A model chose the names and comments, which may be wrong."
_ONLY_NAMES = "It compiles to other code. Change only names, comments and layout."
_SAME_CODE = "It compiles to the same code as before."
_AGREES = "It is verified against the original."
_LEADING_COMMENTS = re.compile(r"(?:^[ \t]*//.*\n|^[ \t]*/\*(?s:(?!\*/).)*\*/[ \t]*\n)*\s*\Z", re.MULTILINE)
_LONGEST_PREFACE = 4000


@dataclass
class Named:
    text: str
    functions: int
    named: int = 0
    kept: list[str] = field(default_factory=list)  # why no answer passed, for each such function


def name_functions(
    text: str, dialogue: Dialogue, recordings: Mapping[str, Sequence[Recording]], settings: Settings
) -> Named:
    """With `recordings` of a kernel, the model may also rearrange its code."""
    return _Namer(text, dialogue, recordings, settings).run()


class _Namer:
    def __init__(
        self, text: str, dialogue: Dialogue, recordings: Mapping[str, Sequence[Recording]], settings: Settings
    ) -> None:
        self._dialogue, self._recordings = dialogue, recordings
        self._settings = replace(settings, seed=secrets.randbits(32))
        # The file in pieces, of which every second is a function. A kernel's takes in its linkage.
        self._pieces: list[str] = []
        self._names: dict[int, str] = {}
        self._kernels: set[int] = set()
        end = 0
        for function in (each for each in Structure(text).functions if _is_decompiled(each, text)):
            is_kernel = text.endswith(_LINKAGE, 0, function.start)
            start = function.start - len(_LINKAGE) * is_kernel
            self._pieces += [text[end:start], text[start : function.end]]
            self._names[len(self._pieces) - 1] = function.name
            if is_kernel:
                self._kernels.add(len(self._pieces) - 1)
            end = function.end
        self._pieces.append(text[end:])

    def run(self) -> Named:
        result = Named("", len(self._names))
        for place, name in self._names.items():
            try:
                self._pieces[place] = self._rewrite(place, name)
                result.named += 1
            except UnsolvedError as error:
                result.kept.append(f"{short_name(name)}: {error}")
            except ModelError:
                break
        result.text = "".join(self._pieces)
        return result

    def _rewrite(self, place: int, name: str) -> str:
        try:
            before = fingerprints(self._compile(place, self._pieces[place]), DEFAULT_CAPABILITY)
        except RejectedError as error:
            raise UnsolvedError(f"nothing could be checked. {brief(str(error))}") from None
        question = _question(self._pieces[place], may_rearrange=bool(self._recordings.get(name)))
        return self._dialogue.solve(short_name(name), question, partial(self._check, place, before))

    def _compile(self, place: int, code: str) -> Candidate:
        return compile_text("".join(self._around(place, code)), DEFAULT_CAPABILITY)

    def _around(self, place: int, code: str) -> list[str]:
        """A kernel is compiled without the others, and any other function with all that may call it."""
        left_out = self._kernels if place in self._kernels else set()
        pieces = ["" if at in left_out else each for at, each in enumerate(self._pieces)]
        return ["".join(pieces[:place]), code, "".join(pieces[place + 1 :])]

    def _require_same_results(self, place: int, code: str, kernels: list[str]) -> None:
        """For code that was rearranged. A branch that no test takes could have been lost or spoiled."""
        if not all(self._recordings.get(name) for name in kernels):
            raise RejectedError(_ONLY_NAMES)
        before, after = self._compile(place, self._pieces[place]), self._compile(place, code)
        references = [
            matching_reference(self._recordings[name], before, name, self._settings) for name in kernels
        ]
        for reference in references:
            verdict = judge(reference, after.code, kernel_named(after, reference.name), self._settings)
            require_agreement(verdict, on_new_data=True)
        for each in (self._pieces[place], code):
            head, _, tail = self._around(place, each)
            function = Structure(head + each + tail).owner_of(len(head + each) - 1)
            assert function is not None
            probes = Probes(head + each + tail, function)
            probed = compile_text(probes.probed(), DEFAULT_CAPABILITY)
            for reference in references:
                probes.run(probed, reference.name, reference, self._settings)
            if line := probes.first_unreached():
                raise RejectedError(f"No test reaches `{line}`. {_ONLY_NAMES}")

    def _check(self, place: int, before: dict[str, str], answer: str) -> str:
        function = function_in(answer, self._names[place])
        comments = _comments_before(answer[: function.start].removesuffix(_LINKAGE))
        head = answer[function.start : function.body]
        head = re.sub(rf"\b{re.escape(function.name)}(?=\s*\()", lambda _: self._names[place], head, count=1)
        code = _LINKAGE * (place in self._kernels) + head + answer[function.body : function.end]
        if not comments and code.split() == self._pieces[place].split():
            raise RejectedError("You changed no name and added no comment.")
        after = fingerprints(self._compile(place, comments + code), DEFAULT_CAPABILITY)
        if after.keys() != before.keys():
            raise RejectedError("Keep the function's name and what comes before it.")
        if changed := [name for name in after if after[name] != before[name]]:
            self._require_same_results(place, comments + code, changed)
        return f"{_MARK} {_AGREES if changed else _SAME_CODE}\n{comments}{code}"


def _is_decompiled(function: Function, text: str) -> bool:
    """The rest are pobi's own helpers, which have names already."""
    return bool(re.search(r"\b(__global__|__noinline__)\b", text[function.start : function.body]))


def _comments_before(preface: str) -> str:
    match = _LEADING_COMMENTS.search(preface[-_LONGEST_PREFACE:])
    comments = match[0].strip() if match else ""
    require_plain(comments)
    return f"{comments}\n" if comments and not COMMENT.sub("", comments).strip() else ""


def _question(code: str, may_rearrange: bool) -> str:
    freedom = (
        "You may also rearrange the code to make it plainer, if it gives the same results for any input."
        if may_rearrange
        else "Change nothing else: it must compile to the same instructions."
    )
    return f"""This CUDA function came from a decompiler. Work out what it does.

{fenced(code, "cuda")}

Give its parameters and local variables telling names, put a comment above it that says what it computes, \
and comment the steps that are not obvious. Keep its own name, and the names of whatever is declared outside \
it. {freedom}

Answer with the whole function in one code block."""
