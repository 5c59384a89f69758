"""Trains a convolutional network to tell noisy patterns apart: pobi run -- python cnn.py"""

from collections.abc import Iterator

import torch
from torch import nn
from training import parse_options, train

CLASSES, SIDE = 10, 32


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def make_model() -> nn.Module:
    return nn.Sequential(
        convolution(3, 32),
        convolution(32, 64),
        nn.MaxPool2d(2),
        convolution(64, 64),
        convolution(64, 128, stride=2),
        convolution(128, 128),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, CLASSES),
    )


def losses(model: nn.Module, batch: int, device: torch.device) -> Iterator[torch.Tensor]:
    """Each class is a texture: a small random tile, repeated."""
    textures = torch.randn(CLASSES, 3, 4, 4).repeat(1, 1, SIDE // 4, SIDE // 4)
    while True:
        labels = torch.randint(CLASSES, (batch,))
        images = textures[labels] + torch.randn(batch, 3, SIDE, SIDE)
        yield nn.functional.cross_entropy(model(images.to(device)), labels.to(device))


if __name__ == "__main__":
    options = parse_options(__doc__, steps=50)
    model = make_model().to(options.device)
    train(model, losses(model, 2 if options.small else 32, options.device), options.steps, rate=3e-4)
