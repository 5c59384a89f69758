"""Has a model name and comment decompiled code, one function at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from pobi.assist.answers import fenced
from pobi.assist.candidates import compile_text, require_agreement
from pobi.assist.dialogue import Dialogue, RejectedError, UnsolvedError, brief
from pobi.assist.functions import fingerprints, function_in, require_plain
from pobi.assist.models.messages import ModelError
from pobi.capture.verify import Settings
from pobi.capture.verify.candidate import Candidate
from pobi.capture.verify.judge import judge
from pobi.capture.verify.reference import Recording, Reference
from pobi.containers import DEFAULT_CAPABILITY
from pobi.decompiler.demangling import short_name
from pobi.port.structure import Function, Structure
from pobi.port.tokens import COMMENT

_LINKAGE = 'extern "C" '
_MARK = "// A model chose the names and comments, which may be wrong."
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
        self._dialogue, self._recordings, self._settings = dialogue, recordings, settings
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
            self._kernels |= {len(self._pieces) - 1} if is_kernel else set()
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
        """A kernel is compiled without the others, and any other function with all that may call it."""
        left_out = self._kernels if place in self._kernels else set()
        pieces = (
            code if at == place else "" if at in left_out else each for at, each in enumerate(self._pieces)
        )
        return compile_text("".join(pieces), DEFAULT_CAPABILITY)

    def _check(self, place: int, before: dict[str, str], answer: str) -> str:
        function = function_in(answer, self._names[place])
        comments = _comments_before(answer[: function.start].removesuffix(_LINKAGE))
        head = answer[function.start : function.body]
        head = re.sub(rf"\b{re.escape(function.name)}(?=\s*\()", lambda _: self._names[place], head, count=1)
        code = _LINKAGE * (place in self._kernels) + head + answer[function.body : function.end]
        if not comments and code.split() == self._pieces[place].split():
            raise RejectedError("You changed no name and added no comment.")
        candidate = self._compile(place, comments + code)
        after = fingerprints(candidate, DEFAULT_CAPABILITY)
        if after.keys() != before.keys():
            raise RejectedError("Keep the function's name and what comes before it.")
        changed = [each for each in candidate.kernels if after[each.name] != before[each.name]]
        for kernel in changed:
            if not self._recordings.get(kernel.name):
                raise RejectedError("It compiles to other code. Change only names, comments and layout.")
            verdict = judge(Reference(self._recordings[kernel.name]), candidate.code, kernel, self._settings)
            require_agreement(verdict, on_new_data=True)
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
