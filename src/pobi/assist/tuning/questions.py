"""What a model is told and asked while it tunes a kernel."""

from collections.abc import Iterator

import numpy as np

from pobi.assist.answers import fenced
from pobi.assist.tuning.ideas import EDITS_FORM, describe_tree
from pobi.assist.tuning.record import Search
from pobi.assist.tuning.rewrites import LAUNCH_FORM
from pobi.assist.tuning.targets import Target
from pobi.capture.elements import numbers_in
from pobi.capture.memory import region_at
from pobi.decompiler.usage import parameter_name

_ON_THE_CPU = """The device is a CPU. Each block runs on one core, and threads are the lanes of a SIMD \
vector, so neighbouring threads should use neighbouring addresses. Shared memory is ordinary memory and \
barriers cost time, but the caches are large. Several independent results in each thread hide latency."""
_MOST_OPTIONS_SHOWN = 3


def describe_profile(target: Target, search: Search, is_cpu: bool) -> str:
    size = sum(region.size for region in target.sample.regions)
    lines = [
        f"The device is {search.device}." if not is_cpu else _ON_THE_CPU,
        f"One launch takes {search.seconds * 1e3:.3g} ms and can reach {size} bytes. The program made "
        f"{search.launches} such launch(es). Parameters count from 0:",
        *(f"- {line}" for line in _arguments(target)),
    ]
    options = sorted(
        (each for each in search.measurements if not each.source), key=lambda each: -each.estimate
    )
    if options:
        lines.append("With no change to its code, these were the fastest, as multiples of its speed:")
    lines += [f"- {each.description}: {each.estimate:.2f}" for each in options[:_MOST_OPTIONS_SHOWN]]
    return "\n".join(lines)


def _arguments(target: Target) -> Iterator[str]:
    usage, sample = target.reference.usage, target.sample
    parameters = np.frombuffer(sample.parameters, np.uint8)
    for offset, value in sorted(usage.parameter_values.items()):
        name, data = (
            parameter_name(usage.program.interface, offset),
            parameters[offset : offset + value.type.size],
        )
        address = int.from_bytes(data, "little")
        if region := region_at(sample.regions, address):
            room = region.base + region.size - address
            yield f"{name} points to up to {room} bytes, and is a multiple of {target.alignment(offset)}"
        elif offset in target.scalars:
            type = usage.types[value]
            yield f"{name} is always {address if type.is_pointer else numbers_in(data, type)[0]}"
        else:
            yield f"{name} may have any value"


def describe_code(source: str, remarks: list[str]) -> str:
    return "\n".join([fenced(source, "cuda"), "", *describe_remarks(remarks)])


def describe_remarks(remarks: list[str]) -> list[str]:
    return ["The compiler's remarks on it:", *(f"- {remark}" for remark in remarks)] if remarks else []


def ask_for_plan(search: Search, profile: str, code: str) -> str:
    return f"""You are planning how to make a CUDA kernel faster, with the same results.

{code}

{profile}

This is your tree of ideas, after {search.plans} revision(s). An idea builds on its parent's code.

{describe_tree(search.ideas)}

Revise it in the light of those results. Add up to five ideas, each of them one change. Give each open idea \
a priority from 0 to 1, and drop those that no longer look promising. The one with the highest priority is \
tried next. Write no code yet. Answer with JSON of this form:

{fenced(EDITS_FORM, "json")}"""


def ask_for_code(number: int, idea: str, profile: str, code: str) -> str:
    return f"""Make this CUDA kernel faster by applying one idea.

{code}

{profile}

Idea {number}: {idea}

Keep the kernel's name and parameters. It must leave the same memory as before, for any data, with floats \
equal to about four digits. It will be tested on new data, with every access checked. You may count on what \
is said above always to hold. To choose another launch, change the line `{LAUNCH_FORM}`.

Answer with the whole file in one code block."""
