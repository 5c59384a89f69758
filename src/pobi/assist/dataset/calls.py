"""The calls of the math libraries in a trace, without the addresses that differ from run to run."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from pobi.assist.dataset.records import CallRecord
from pobi.capture.listing import describe_value
from pobi.capture.records import Argument, Call, Process
from pobi.port.findings import Level

UNKNOWN_EVIDENCE = "ran on an unknown device"

_PREFIX = re.compile(r"[a-z]+(?:Lt|Dn)?")
_TYPE_LETTER = re.compile(r"^[SDCZHX](?=[a-z]{3})")

_Settings = dict[str, dict[str, object]]  # the arguments of each call that made or set a descriptor


def library_calls(
    processes: Sequence[Process], origin: str, licence: str, level: Level | None = None
) -> list[CallRecord]:
    """Those that computed something. A trace names its device only if it also launched a kernel."""
    records = []
    for process in processes:
        is_cpu = {module.device.partition(":")[0] for module in process.modules} == {"cpu"}
        evidence = level or (Level.CPU_DEVICE if is_cpu else UNKNOWN_EVIDENCE)
        for call, arguments in _computations(process):
            library, name = call.function.library, call.function.name
            family = f"{library} {_operation(library, name)}"
            records.append(CallRecord(library, name, arguments, 1, family, origin, licence, str(evidence)))
    return merged(records)


def _operation(library: str, function: str) -> str:
    """What is left of cublasSgemmStridedBatched is gemm."""
    name = _PREFIX.sub("", function, count=1)
    name = name if library == "cudnn" else _TYPE_LETTER.sub("", name)
    word = re.match("[A-Z]?[a-z]+", name)
    return (word[0] if word else name).lower()


def merged(records: Iterable[CallRecord]) -> list[CallRecord]:
    """Equal calls become one, with the first one's origin."""
    first: dict[tuple[str, str], CallRecord] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for record in records:
        first.setdefault((record.function, record.arguments), record)
        counts[record.function, record.arguments] += record.count
    return [replace(first[key], count=counts[key]) for key in sorted(first)]


def _computations(process: Process) -> Iterator[tuple[Call, str]]:
    descriptors: dict[int, _Settings] = {}
    for call in (each for each in process.calls if each.function.is_library and not each.status):
        name = call.function.name
        handles = [each for each in call.arguments if each.parameter.kind == "h"]
        made = [each for each in call.arguments if each.parameter.kind == "H"]
        if call.works and not made:
            yield call, json.dumps(_arguments(call.arguments, descriptors))
        elif made:
            settings = _arguments(call.arguments, descriptors)
            descriptors[int.from_bytes(made[0].after, "little")] = {name: settings} if settings else {}
        elif handles and re.search("Set|Make|Init", name):
            settings = _arguments([each for each in call.arguments if each is not handles[0]], descriptors)
            attribute = [str(value) for key, value in settings.items() if key.startswith("attr")][:1]
            earlier = descriptors.get(handles[0].word, {})
            descriptors[handles[0].word] = earlier | {" ".join([name, *attribute]): settings}


def _arguments(arguments: Iterable[Argument], descriptors: dict[int, _Settings]) -> dict[str, object]:
    values: dict[str, object] = {}
    for argument in arguments:
        type, name, kind = argument.parameter
        if kind in "vfs":
            values[name] = describe_value(argument.value, type)
        elif kind == "h":
            values[name] = descriptors.get(argument.word, {})
        elif kind == "i" and argument.after:
            values[name] = describe_value(argument.after, type.replace("const", "").strip().removesuffix("*"))
        elif kind not in "LSH":
            values[name] = "pointer" if argument.word else "null"
    return values
