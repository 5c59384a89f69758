"""The data card. Its front matter tells `datasets` which file is which."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pobi.assist.dataset.records import CallRecord, LeftOut, Pair
from pobi.assist.dataset.sources import CORPUS, NO_LICENCE
from pobi.assist.dataset.split import TEST, TRAIN

_EVIDENCE = """\
The output of every pair ran, and left the same memory as the original did on pobi's CPU device, on at least
two sets of data. Computed floats may differ as `pobi verify` allows. That is evidence for those launches,
and no proof for others. `evidence` says where the output ran. Metal has not met Apple's compiler.

Ports are what pobi's rules wrote, and call its support headers. PTX comes from pobi's compiler, and its
output is the source that it was compiled from."""
_CORPUS = f"""\
A language model wrote the kernels from `{CORPUS}`. Each ran clean under pobi's sanitizer and changed memory.
They were not compared with a framework's operators, so one may not compute just what its name says."""


@dataclass(frozen=True)
class Contents:
    pairs: Mapping[str, Sequence[Pair]]  # by the side of the split, if it has any
    calls: Mapping[str, Sequence[CallRecord]]
    left_out: Sequence[LeftOut]
    skipped: Mapping[str, str]  # tasks, with the reasons
    duplicates: int

    @property
    def all_pairs(self) -> list[Pair]:
        return [pair for pairs in self.pairs.values() for pair in pairs]

    def counts(self) -> list[list[str]]:
        """A table, with its heading."""
        counts = Counter((each.task, each.evidence, side) for side in self.pairs for each in self.pairs[side])
        kinds = sorted({key[:2] for key in counts})
        rows = [[*kind, *(str(counts[*kind, side]) for side in (TRAIN, TEST))] for kind in kinds]
        return [["Task", "Evidence", "Train", "Test"], *rows]

    def families(self, side: str) -> list[str]:
        return sorted({pair.family for pair in self.pairs.get(side, ())})


def card(contents: Contents) -> str:
    pairs = contents.all_pairs
    calls = [call for side in contents.calls.values() for call in side]
    kernels = len({(pair.source, pair.kernel) for pair in pairs})
    licences = Counter(each.licence for each in pairs) + Counter(each.licence for each in calls)
    parts = [
        _front_matter(contents),
        "# Verified kernel pairs",
        f"{len(pairs)} pairs from {kernels} CUDA kernels, each variant counted, and {len(calls)} calls of "
        "math libraries. `pobi dataset build` made them.",
        _table(contents.counts()),
        *(f"`{task}` was skipped: {reason}." for task, reason in contents.skipped.items()),
        "## Evidence",
        _EVIDENCE,
        *([_CORPUS] if any(pair.origin.startswith(CORPUS) for pair in pairs) else []),
        f"{contents.duplicates} duplicates were dropped. `left-out.jsonl` lists the {len(contents.left_out)} "
        "kernels and pairs that were left out for other reasons.",
        "## Split",
        "No family is on both sides, and no held-out kernel is nearly the same as one for training.",
        _table(
            [["Split", "Families"], *([side, ", ".join(contents.families(side))] for side in contents.pairs)]
        ),
        "## Licences",
        f"Each record has its source's `origin` and SPDX `licence`. {NO_LICENCE} means that none was stated.",
        _table([["Licence", "Records"], *([name, str(count)] for name, count in sorted(licences.items()))]),
        "## Use",
        "`datasets.load_dataset(FOLDER)` gives the pairs: `instruction` and `input` are the question, and "
        '`output` is the answer. With `"calls"` after the folder it gives the calls, if there are any. They '
        "are as they were recorded, and nothing was compared. pobi's docs/datasets.md has every field.",
    ]
    return "\n\n".join(parts) + "\n"


def _front_matter(contents: Contents) -> str:
    lines = ["---", "pretty_name: Verified kernel pairs", "task_categories:", "- text-generation", "configs:"]
    for name, prefix, sides in (("default", "", contents.pairs), ("calls", "calls-", contents.calls)):
        if sides:
            lines += [f"- config_name: {name}", "  data_files:"]
        for side in sides:
            lines += [f"  - split: {side}", f"    path: {prefix}{side}.jsonl"]
    return "\n".join([*lines, "---"])


def _table(rows: Sequence[Iterable[str]]) -> str:
    cells = [[re.sub(r"([\\`*\[\]<>|&])", r"\\\1", cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * len(cells[0]), *cells[1:]])
