"""Small ONNX models, and engines built from them as a script would."""

import numpy as np
import onnx
import onnx.parser

from pobi.stand_ins import tensorrt as trt

WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3) - 5
BATCHES = {"x": [(1, 4), (2, 4), (8, 4)]}


class Log(trt.ILogger):
    def __init__(self):
        trt.ILogger.__init__(self)
        self.errors = []

    def log(self, severity, msg):
        if severity <= trt.ILogger.ERROR:
            self.errors.append(msg)

    def take(self):
        """The one error since the last call."""
        (message,) = self.errors
        self.errors.clear()
        return message


def model(text, **weights):
    parsed = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {text}')
    parsed.graph.initializer.extend(onnx.numpy_helper.from_array(weights[name], name) for name in weights)
    return parsed


def dense():
    return model("(float[n,4] x) => (float[n,3] y) { product = MatMul(x, w)  y = Relu(product) }", w=WEIGHTS)


def parse(parsed, log):
    network = trt.Builder(log).create_network(1 << int(trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH))
    parser = trt.OnnxParser(network, log)
    assert parser.parse(parsed.SerializeToString()), parser.get_error(0)
    return network


def serialise(network, log, *profiles):
    builder = trt.Builder(log)
    config = builder.create_builder_config()
    shape_tensors = {t.name for t in map(network.get_input, range(network.num_inputs)) if t.is_shape_tensor}
    for ranges in profiles:
        profile = builder.create_optimization_profile()
        for name, bounds in ranges.items():
            (profile.set_shape_input if name in shape_tensors else profile.set_shape)(name, *bounds)
        config.add_optimization_profile(profile)
    return builder.build_serialized_network(network, config)


def build(network, log, *profiles):
    """`network` may be a model that is still to be parsed."""
    if isinstance(network, onnx.ModelProto):
        network = parse(network, log)
    plan = serialise(network, log, *profiles)
    assert plan is not None, log.errors
    return trt.Runtime(log).deserialize_cuda_engine(plan)
