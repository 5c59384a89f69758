"""Trains a small GPT-style Transformer: pobi run -- python transformer.py"""

import torch
from torch import nn
from training import VOCABULARY, next_token_losses, parse_options, train

WIDTH, HEADS, LAYERS, LENGTH = 256, 4, 4, 128


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.to_heads = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.from_heads = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        queries, keys, values = self.to_heads(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        x = x + self.from_heads(attended.transpose(1, 2).flatten(2))
        return x + self.feed_forward(x)


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(LENGTH, WIDTH))
        blocks = [Block() for _ in range(LAYERS)]
        self.layers = nn.Sequential(*blocks, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.layers(self.tokens(tokens) + self.positions[: tokens.shape[1]])


if __name__ == "__main__":
    options = parse_options(__doc__, steps=50)
    model = Transformer().to(options.device)
    batch, length = (2, 16) if options.small else (8, LENGTH)
    train(model, next_token_losses(model, batch, length, options.device), options.steps, rate=1e-3)
