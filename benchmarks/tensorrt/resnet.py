"""Checks that a TensorRT script on pobi gives ResNet-18's top five as PyTorch does on the CPU.

It runs in the environment that has PyTorch, which has no pobi in it.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import timm
import torch

MODEL = "hf-hub:timm/resnet18.a1_in1k"
SCRIPT = Path(__file__).parents[2] / "examples" / "classify_with_tensorrt.py"
BATCH_SIZES = (1, 5)
TOLERANCE = 1e-3  # of a probability, relative


def export(model: torch.nn.Module, path: Path) -> None:
    dynamic = {"images": {0: "batch"}, "scores": {0: "batch"}}
    names = {"input_names": ["images"], "output_names": ["scores"]}
    torch.onnx.export(model, (make_images(2),), path, **names, dynamic_axes=dynamic, dynamo=False)


def make_images(count: int) -> torch.Tensor:
    """Seeded blobs of several sizes. Plain noise gives every image the same classes."""
    generator = torch.Generator().manual_seed(count)
    grids = [torch.randn(1, 3, 4 << index, 4 << index, generator=generator) for index in range(count)]
    return torch.cat([torch.nn.functional.interpolate(grid, 224, mode="bicubic") for grid in grids])


def agrees(line: str, scores: torch.Tensor) -> bool:
    found = np.array([entry.split(":") for entry in line.split()], float)
    best = scores.softmax(dim=0).topk(5)
    error = np.abs(found[:, 1] / best.values.numpy() - 1).max()
    classes = found[:, 0].astype(int).tolist()
    passed = bool(classes == best.indices.tolist() and error < TOLERANCE)
    print("ok  " if passed else "FAIL", f"{classes}, on the CPU {best.indices.tolist()}, error {error:.1e}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pobi", help="the pobi command")
    parser.add_argument("folder", type=Path, help="for the model, its engine and the images")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    model, onnx_file = timm.create_model(MODEL, pretrained=True).eval(), arguments.folder / "resnet18.onnx"
    export(model, onnx_file)
    batches = {arguments.folder / f"batch-{size}.npy": make_images(size) for size in BATCH_SIZES}
    for path, images in batches.items():
        np.save(path, images.numpy())
    with torch.no_grad():
        expected = torch.cat([model(images) for images in batches.values()])

    command = [arguments.pobi, "run", "--", sys.executable, SCRIPT, onnx_file, *batches]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode != 0:
        return 1
    verdicts = [agrees(*pair) for pair in zip(result.stdout.splitlines(), expected, strict=True)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
