"""Trains a LoRA adapter on a dataset's pairs. Only the answers' tokens count in the loss."""

import dataclasses
import hashlib
import json
import math
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pobi.assist.dataset.records import Pair, Task
from pobi.assist.dataset.split import TEST, TRAIN
from pobi.assist.dataset.store import read_pairs
from pobi.assist.models import is_local, local
from pobi.errors import PobiError

VERSION = 1
SUMMARY_FILE = "pobi-adapter.json"

_WARM_UP = 0.05  # of the steps
_SECONDS_BETWEEN_NEWS = 15
_SECONDS_BETWEEN_SAVES = 300


@dataclass(frozen=True)
class Training:
    tasks: Sequence[Task] = tuple(Task)
    steps: int | None = None  # by default, each example is seen once
    batch_size: int = 4
    learning_rate: float = 5e-4
    rank: int = 16
    max_length: int = 2048  # in tokens; longer examples are left out
    held_out: int = 100  # how many examples the held-out loss is of
    seed: int = 0


@dataclass
class Summary:
    """Losses are means over the answers' tokens, and None if nothing is held out."""

    base: str
    dataset: str  # a digest of the pairs for training
    families: list[str]  # of those
    training: dict[str, Any]
    examples: int
    held_out_examples: int
    loss_before: float | None
    loss_after: float | None = None
    steps: int = 0  # that were made


class _Example(NamedTuple):
    tokens: list[int]
    answered: int  # how many of them, at the end


def finetune(
    dataset: Path, base: str, folder: Path, training: Training, tell: Callable[[str], None]
) -> Summary:
    pairs = {side: read_pairs(dataset, side, training.tasks) for side in (TRAIN, TEST)}
    _check_places(base, folder)
    base = os.path.abspath(base) if os.path.isdir(base) else base  # the adapter names it
    network, tokenizer = local.load(base)
    longest = min(training.max_length, local.context_size(network))
    train, test = (_examples(pairs[side], tokenizer, longest) for side in (TRAIN, TEST))
    if not train:
        raise PobiError(
            f"none of the {len(pairs[TRAIN])} pairs for training has at most {longest} tokens. "
            "Raise --max-length, or choose other tasks."
        )
    test = random.Random(training.seed).sample(test, min(len(test), training.held_out))
    folder.mkdir(parents=True, exist_ok=True)
    tell(f"{len(train)} of {len(pairs[TRAIN])} pairs for training have at most {longest} tokens")
    digest = hashlib.sha256("".join(pair.id for pair in pairs[TRAIN]).encode()).hexdigest()[:16]
    settings = dataclasses.asdict(training)
    families = sorted({pair.family for pair in pairs[TRAIN]})
    summary = Summary(base, digest, families, settings, len(train), len(test), _mean_loss(network, test))
    network = _adapted(network, training)
    try:
        _train(network, train, training, summary, folder, tell)
    except KeyboardInterrupt:
        _save(network, summary, folder)
        tell(f"{folder} has the adapter after {summary.steps} steps")
        raise
    summary.loss_after = _mean_loss(network, test)
    _save(network, summary, folder)
    return summary


def read_summary(folder: Path) -> Summary:
    try:
        fields = json.loads((folder / SUMMARY_FILE).read_bytes())
        if (version := fields["version"]) == VERSION:
            return Summary(**{each.name: fields[each.name] for each in dataclasses.fields(Summary)})
    except (ValueError, TypeError, KeyError, RecursionError):
        raise PobiError(f"{folder / SUMMARY_FILE} is damaged. The adapter works without it.") from None
    raise PobiError(f"{folder} has format {version}, and this pobi reads format {VERSION}. Upgrade pobi.")


def _check_places(base: str, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PobiError(f"{folder} is in use. Name a new or empty folder for the adapter.")
    if os.path.isfile(os.path.join(base, local.ADAPTER_FILE)):
        raise PobiError(f"{base} is an adapter. Name the model that it was trained on.")
    if not is_local(base):
        cause = "a served model cannot be trained" if ":" in base else f"{base!r} names no model"
        raise PobiError(f"{cause}. Name a Transformers model: a folder, or OWNER/NAME.")


def _examples(pairs: Sequence[Pair], tokenizer: Any, longest: int) -> list[_Example]:
    examples = []
    for pair in pairs:
        answer = [*tokenizer(pair.answer, add_special_tokens=False).input_ids, tokenizer.eos_token_id]
        examples.append(_Example(local.question_tokens(tokenizer, pair.question) + answer, len(answer)))
    return [example for example in examples if len(example.tokens) <= longest]


def _adapted(network: Any, training: Training) -> Any:
    import peft
    import torch

    torch.manual_seed(training.seed)
    lora = peft.LoraConfig(
        task_type="CAUSAL_LM", r=training.rank, lora_alpha=2 * training.rank, target_modules="all-linear"
    )
    return peft.get_peft_model(network, lora)


def _summed_loss(network: Any, example: _Example) -> Any:
    """One example at a time, so nothing is padded; and no logits for the question, which would be large."""
    import torch

    tokens = torch.tensor(example.tokens, device=network.device)
    logits = network(input_ids=tokens[None, :-1], logits_to_keep=example.answered, use_cache=False).logits
    answer = slice(-example.answered, None)
    return torch.nn.functional.cross_entropy(logits[0, answer].float(), tokens[answer], reduction="sum")


def _mean_loss(network: Any, examples: Sequence[_Example]) -> float | None:
    import torch

    network.eval()
    with torch.no_grad():
        total = sum(float(_summed_loss(network, example)) for example in examples)
    return total / sum(example.answered for example in examples) if examples else None


def _shuffled_for_ever(examples: Sequence[_Example], seed: int) -> Iterator[_Example]:
    generator = random.Random(seed)
    while True:
        yield from generator.sample(examples, len(examples))


def _train(
    network: Any,
    examples: Sequence[_Example],
    training: Training,
    summary: Summary,
    folder: Path,
    tell: Callable[[str], None],
) -> None:
    import torch
    import transformers

    steps = training.steps or math.ceil(len(examples) / training.batch_size)
    weights = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(weights, training.learning_rate, weight_decay=0)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, int(steps * _WARM_UP), steps)
    supply = _shuffled_for_ever(examples, training.seed)
    told = saved = time.monotonic()
    network.train()
    for step in range(1, steps + 1):
        loss = _accumulate(network, [next(supply) for _ in range(training.batch_size)])
        if not math.isfinite(loss):
            raise PobiError(f"the loss is {loss} at step {step}. Lower --learning-rate.")
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        summary.steps = step
        if step == steps or time.monotonic() - told > _SECONDS_BETWEEN_NEWS:
            tell(f"step {step} of {steps}: loss {loss:.3f}")
            told = time.monotonic()
        if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
            _save(network, summary, folder)
            saved = time.monotonic()


def _accumulate(network: Any, batch: Sequence[_Example]) -> float:
    """Leaves the batch's gradients in the weights, and returns its loss."""
    total, answered = 0.0, sum(example.answered for example in batch)
    for example in batch:
        loss = _summed_loss(network, example) / answered
        loss.backward()
        total += loss.item()
    return total


def _save(network: Any, summary: Summary, folder: Path) -> None:
    """Each file is replaced whole, so that a kill leaves the last adapter."""
    fields = {"format": "pobi adapter", "version": VERSION, **dataclasses.asdict(summary)}
    with tempfile.TemporaryDirectory(prefix=".pobi-", dir=folder) as scratch:
        network.save_pretrained(scratch, save_embedding_layers=False)
        Path(scratch, SUMMARY_FILE).write_text(json.dumps(fields, indent=2) + "\n")
        for path in Path(scratch).iterdir():
            if path.name != "README.md":  # an empty form
                path.replace(folder / path.name)
