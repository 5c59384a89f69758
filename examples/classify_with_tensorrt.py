"""An ordinary TensorRT script, which takes its device memory from PyTorch. It prints each image's top five.

    pobi run -- python classify_with_tensorrt.py resnet18.onnx images.npy [more.npy ...]

The model takes a dynamic batch. Each .npy file is one batch of preprocessed images. The engine is kept beside
the model, and later runs load it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import tensorrt as trt
import torch

LARGEST_BATCH = 16
LOGGER = trt.Logger(trt.Logger.WARNING)


def build_engine(model: Path) -> trt.IHostMemory:
    builder = trt.Builder(LOGGER)
    network = builder.create_network()
    if not trt.OnnxParser(network, LOGGER).parse_from_file(str(model)):
        sys.exit(f"{model} could not be parsed.")

    images = network.get_input(0)
    image = images.shape[1:]
    profile = builder.create_optimization_profile()
    profile.set_shape(images.name, min=(1, *image), opt=(4, *image), max=(LARGEST_BATCH, *image))
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 30)
    config.add_optimization_profile(profile)
    return builder.build_serialized_network(network, config) or sys.exit("The engine could not be built.")


def load_engine(model: Path) -> trt.ICudaEngine:
    saved = model.with_suffix(".engine")
    if not saved.exists() or saved.stat().st_mtime < model.stat().st_mtime:
        saved.write_bytes(build_engine(model))
    engine = trt.Runtime(LOGGER).deserialize_cuda_engine(saved.read_bytes())
    return engine or sys.exit(f"{saved} could not be loaded.")


def classify(context: trt.IExecutionContext, images: torch.Tensor) -> torch.Tensor:
    input_name, output_name = context.engine.get_tensor_name(0), context.engine.get_tensor_name(1)
    if not context.set_input_shape(input_name, tuple(images.shape)):
        sys.exit("The engine does not take images of this shape.")
    scores = torch.empty(tuple(context.get_tensor_shape(output_name)), device="cuda")
    context.set_tensor_address(input_name, images.data_ptr())
    context.set_tensor_address(output_name, scores.data_ptr())
    if not context.execute_async_v3(torch.cuda.current_stream().cuda_stream):
        sys.exit("The engine did not run.")
    return scores.softmax(dim=1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the five likeliest classes of each image.")
    parser.add_argument("model", type=Path)
    parser.add_argument("batches", type=Path, nargs="+")
    arguments = parser.parse_args()

    context = load_engine(arguments.model).create_execution_context()
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in arguments.batches:
            images = torch.from_numpy(np.load(batch)).float().contiguous().cuda()
            best = classify(context, images).topk(5)
            for classes, chances in zip(best.indices.tolist(), best.values.tolist(), strict=True):
                print(*(f"{index}:{chance:.6g}" for index, chance in zip(classes, chances, strict=True)))


if __name__ == "__main__":
    main()
