"""Checks the operators that wait in a journal, until there are no more or the device has failed."""

import faulthandler
import os
import random
import sys
import time
import traceback
import warnings
from pathlib import Path
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db

from benchmarks.python_stack.journal import Journal, Record

from .comparison import NoReference, compare

SAMPLES = 12  # of each operator, at most
_SEED = 1


def main(journal: Journal, dtype: torch.dtype, sample_size: int, time_limit: float) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    operators = {each.full_name: each for each in op_db if dtype in each.supported_dtypes("cuda")}
    if not journal.read():
        names = _choose(list(operators), sample_size or len(operators))
        journal.add(*(Record(name, "waiting") for name in names))
    for name in [record.test for record in journal.having("waiting")]:
        journal.add(Record(name, "started"))
        faulthandler.dump_traceback_later(time_limit, exit=True)
        journal.add(_check(operators[name], dtype))
        if _has_device_failed():
            os._exit(1)


def _choose(items: list[Any], count: int) -> list[Any]:
    places = random.Random(_SEED).sample(range(len(items)), min(count, len(items)))
    return [items[place] for place in sorted(places)]


def _check(operator: Any, dtype: torch.dtype) -> Record:
    """Goes on after a sample fails, so that a known difference does not hide another."""
    start, name = time.monotonic(), operator.full_name
    results, causes, details = [], [], ""
    for sample in _samples(operator, dtype):
        try:
            results.append(compare(operator, sample, dtype))
        except NoReference:
            continue
        except Exception as error:
            causes.append(" ".join(f"{type(error).__name__}: {error}".split())[:200])
            details += f"{sample.summary()}\n{traceback.format_exc(limit=-2)[-1500:]}\n"
    if causes:
        cause = f"{len(causes)} of {len(causes) + len(results)} samples; {causes[0]}"
        return Record(name, "failed", cause, details, time.monotonic() - start)
    if not results:
        return Record(name, "skipped", "the CPU gives nothing to compare with")
    cause = "" if any(results) else "shapes only, since its values are random or undefined"
    return Record(name, "passed", cause, seconds=time.monotonic() - start)


def _samples(operator: Any, dtype: torch.dtype) -> list[Any]:
    torch.manual_seed(_SEED)
    goes_back = operator.supports_autograd and dtype in operator.supported_backward_dtypes("cuda")
    return _choose(list(operator.sample_inputs("cuda", dtype, requires_grad=goes_back)), SAMPLES)


def _has_device_failed() -> bool:
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


if __name__ == "__main__":
    path, type_name, sample_size, time_limit = sys.argv[1:]
    main(Journal(Path(path)), getattr(torch, type_name), int(sample_size), float(time_limit))
