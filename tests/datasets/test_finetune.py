"""`pobi finetune`, on a tiny model with random weights. All of it is in one process, which imports torch."""

import json
import shutil

import pytest

from pobi.assist.dataset.store import read_pairs
from pobi.assist.finetune import read_summary
from pobi.assist.models import local
from pobi.cli import main
from tests.datasets.conftest import STORED, hide_vendors

DATASET = STORED / "dataset"
TEMPLATE = (
    "{% for each in messages %}{{ each.role }}: {{ each.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    import tokenizers
    import torch
    import transformers

    torch.set_num_threads(1)
    torch.manual_seed(0)
    pieces = tokenizers.ByteLevelBPETokenizer()
    texts = [pair.input + pair.answer for pair in read_pairs(DATASET, "train")]
    pieces.train_from_iterator(texts, 500, show_progress=False, special_tokens=["<end>"])
    whole = tokenizers.Tokenizer.from_str(pieces.to_str())
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=whole, eos_token="<end>", chat_template=TEMPLATE
    )
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), eos_token_id=0, initializer_range=0.1, **sizes
    )
    folder = tmp_path_factory.mktemp("base")
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def pobi(*words):
    return main(list(map(str, words)))


def loss_of(model, pair):
    """By Transformers' own labels, and not by pobi's way."""
    import torch

    network, tokenizer = local.load(str(model))
    question = local.question_tokens(tokenizer, pair.question)
    answer = tokenizer(pair.answer + "<end>").input_ids
    labels = torch.tensor([[-100] * len(question) + answer])
    return network(torch.tensor([question + answer]), labels=labels).loss.item()


def test_training_lowers_the_held_out_loss_and_the_adapter_is_a_model(base, tmp_path, monkeypatch, capsys):
    adapter, task = tmp_path / "adapter", "--task=cuda_to_hip"
    training = ["--steps=20", "--batch-size=1", "--learning-rate=0.01"]
    assert pobi("finetune", DATASET, "--model", base, "-o", adapter, task, *training) == 0
    summary, [pair] = read_summary(adapter), read_pairs(DATASET, "test", ["cuda_to_hip"])
    assert summary.steps == 20 and summary.loss_after < summary.loss_before - 0.2
    assert loss_of(base, pair) == pytest.approx(summary.loss_before, rel=1e-3)
    assert loss_of(adapter, pair) == pytest.approx(summary.loss_after, rel=1e-3)

    hide_vendors(monkeypatch)
    capsys.readouterr()
    asking = ["--reply-tokens=8", "-k2", "-j1", "--json"]
    assert pobi("evaluate", DATASET, "--model", adapter, "-o", tmp_path / "results", task, *asking) == 0
    assert json.loads(capsys.readouterr().out)["scores"][0]["answers"] == 2

    swapped = shutil.copytree(DATASET, tmp_path / "swapped")
    shutil.copy(swapped / "train.jsonl", swapped / "test.jsonl")
    assert pobi("evaluate", swapped, "--model", adapter, "-o", tmp_path / "flattered", task, *asking) == 0
    assert "was trained on the family scaling" in capsys.readouterr().err

    assert pobi("finetune", DATASET, "--model", adapter, "-o", tmp_path / "other") == 1
    assert pobi("finetune", DATASET, "--model", base, "-o", adapter) == 1
    assert pobi("finetune", DATASET, "--model", base, "-o", tmp_path / "other", "--max-length=9") == 1
    said = capsys.readouterr().err
    assert "is an adapter" in said and "is in use" in said and "Raise --max-length" in said


def test_format_1_opens():
    summary = read_summary(STORED / "adapter")
    assert summary.loss_after < summary.loss_before and summary.families == ["scaling"]
