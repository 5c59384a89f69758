"""What the examples share: their options, and the loop that trains.

They are plain PyTorch. Weights and data are drawn on the CPU, so that runs on two devices can be compared.
"""

import argparse
import time
from collections.abc import Iterator

import torch

VOCABULARY = 256


def parse_options(description: str | None, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cuda", type=torch.device)
    parser.add_argument("--steps", default=steps, type=int)
    parser.add_argument("--small", action="store_true", help="use tiny batches, for a slow device")
    torch.manual_seed(0)
    return parser.parse_args()


def train(model: torch.nn.Module, losses: Iterator[torch.Tensor], steps: int, rate: float) -> None:
    print(f"{sum(weights.numel() for weights in model.parameters()):,} parameters")
    optimizer = torch.optim.AdamW(model.parameters(), rate)
    for step in range(1, steps + 1):
        start = time.perf_counter()
        loss = next(losses)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        value = loss.item()
        print(f"step {step} loss {value:.6f} seconds {time.perf_counter() - start:.4f}", flush=True)


def next_token_losses(
    model: torch.nn.Module, batch: int, length: int, device: torch.device
) -> Iterator[torch.Tensor]:
    """On a made-up language, in which each token may be followed by one of four others."""
    followers = torch.randint(VOCABULARY, (VOCABULARY, 4))
    while True:
        columns = [torch.randint(VOCABULARY, (batch,))]
        for choice in torch.randint(4, (length, batch)):
            columns.append(followers[columns[-1], choice])
        tokens = torch.stack(columns, dim=1).to(device)
        scores = model(tokens[:, :-1])
        yield torch.nn.functional.cross_entropy(scores.flatten(0, 1), tokens[:, 1:].flatten())
