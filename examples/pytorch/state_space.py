"""Trains a selective state-space model, after Gu and Dao's Mamba: pobi run -- python state_space.py"""

import torch
from torch import nn
from torch.nn.functional import silu, softplus
from training import VOCABULARY, next_token_losses, parse_options, train

WIDTH, INNER, STATE, RANK, TAPS, LAYERS = 192, 384, 16, 12, 4, 4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.widen = nn.Sequential(nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 2 * INNER, bias=False))
        self.convolve = nn.Conv1d(INNER, INNER, TAPS, padding=TAPS - 1, groups=INNER)
        self.select = nn.Linear(INNER, RANK + 2 * STATE, bias=False)
        self.to_interval = nn.Linear(RANK, INNER)
        self.log_decay = nn.Parameter(torch.arange(1.0, STATE + 1).log().repeat(INNER, 1))
        self.skip = nn.Parameter(torch.ones(INNER))
        self.narrow = nn.Linear(INNER, WIDTH, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        signal, gate = self.widen(x).chunk(2, dim=-1)
        signal = silu(self.convolve(signal.mT)[..., : x.shape[1]].mT)
        return x + self.narrow((self.scan(signal) + self.skip * signal) * silu(gate))

    def scan(self, signal: torch.Tensor) -> torch.Tensor:
        """The input chooses how much of the state is kept, what is written to it and what is read."""
        interval, write, read = self.select(signal).split([RANK, STATE, STATE], dim=-1)
        interval = softplus(self.to_interval(interval))
        kept = torch.exp(-interval[..., None] * self.log_decay.exp())
        written = (interval * signal)[..., None] * write[..., None, :]
        states = [torch.zeros_like(kept[:, 0])]
        for kept_now, written_now in zip(kept.unbind(1), written.unbind(1), strict=True):
            states.append(kept_now * states[-1] + written_now)
        return torch.einsum("btis,bts->bti", torch.stack(states[1:], dim=1), read)


if __name__ == "__main__":
    options = parse_options(__doc__, steps=50)
    blocks = [Block() for _ in range(LAYERS)]
    model = nn.Sequential(
        nn.Embedding(VOCABULARY, WIDTH), *blocks, nn.RMSNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY)
    ).to(options.device)
    batch, length = (2, 8) if options.small else (8, 64)
    train(model, next_token_losses(model, batch, length, options.device), options.steps, rate=1e-3)
