"""Parsing, editing a network, and building it."""

import numpy as np
import onnx
import pytest

from pobi.stand_ins.tensorrt._sessions import choose_providers
from tests.tensorrt.support import BATCHES, WEIGHTS, build, dense, model, parse, serialise, trt

X = np.arange(8, dtype=np.float32).reshape(2, 4)


def new_parser(log):
    network = trt.Builder(log).create_network()
    return network, trt.OnnxParser(network, log)


def test_the_network_describes_its_tensors(log):
    network = parse(dense(), log)
    assert (network.num_inputs, network.num_outputs, network.num_layers) == (1, 1, 2)
    x, y = network.get_input(0), network.get_output(0)
    assert f"{x.name} {x.shape} {x.dtype}" == "x (-1, 4) DataType.FLOAT"
    assert (y.name, y.shape, y.is_network_output, network.get_input(1)) == ("y", (-1, 3), True, None)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "not an ONNX model"),
        (b"<html>Not found</html>", "not an ONNX model"),
        (dense().SerializeToString()[:100], "cut off"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_what_is_not_a_model(log, data, reason):
    _, parser = new_parser(log)
    assert not parser.parse(data)
    assert (parser.num_errors, parser.get_error(0).code()) == (1, trt.ErrorCode.MODEL_DESERIALIZE_FAILED)
    assert reason in log.take()


def test_a_plugin_is_named(log):
    network, parser = new_parser(log)
    parsed = model("(float[4] x) => (float[4] y) { a = Relu(x)  y = EfficientNMS_TRT(a) }")
    assert trt.init_libnvinfer_plugins(log, "")
    assert not parser.parse(parsed.SerializeToString())
    error = parser.get_error(0)
    assert (error.code(), error.node()) == (trt.ErrorCode.UNSUPPORTED_NODE, 1)
    assert "EfficientNMS_TRT" in log.take()
    assert serialise(network, log) is None
    assert "no output" in log.take()


def test_an_invalid_graph_leaves_the_network_empty(log):
    network, parser = new_parser(log)
    assert not parser.parse(
        model("(float[2,5] x) => (float y) { y = MatMul(x, w) }", w=WEIGHTS).SerializeToString()
    )
    assert "INVALID_GRAPH" in log.take()
    assert (network.num_inputs, network.num_layers) == (0, 0)
    assert parser.parse(dense().SerializeToString())


def test_external_weights_go_into_the_engine(log, cuda, tmp_path):
    folder = tmp_path / "破 壁"
    folder.mkdir()
    path = str(folder / "dense.onnx")
    onnx.save(dense(), path, save_as_external_data=True, location="weights", size_threshold=0)
    (folder / "weights").rename(tmp_path / "blob")
    network, parser = new_parser(log)
    assert not parser.parse_from_file(path)
    assert "'weights'" in log.take()

    (folder / "weights").write_bytes(b"1234")
    assert not parser.parse_from_file(path)
    assert "cut off" in log.take()

    (folder / "weights").unlink()
    (folder / "weights").symlink_to(tmp_path / "blob")
    assert parser.parse((folder / "dense.onnx").read_bytes(), path)
    (tmp_path / "blob").unlink()
    context = build(network, log, BATCHES).create_execution_context()
    assert (cuda.infer(context, x=X)[0] == np.maximum(X @ WEIGHTS, 0)).all()


def test_a_model_cannot_name_a_file_outside_its_folder(log, tmp_path):
    (tmp_path / "private").write_bytes(WEIGHTS.tobytes())
    parsed = dense()
    onnx.external_data_helper.set_external_data(parsed.graph.initializer[0], "../private")
    assert not new_parser(log)[1].parse(parsed.SerializeToString(), str(tmp_path / "models" / "dense.onnx"))
    assert "outside" in log.take()


@pytest.mark.parametrize("ir_version", [3, 99])
def test_weights_that_are_listed_as_inputs_and_any_ir_version(log, ir_version):
    parsed = model("(float[2,4] x, float[4,3] w) => (float[2,3] y) { y = MatMul(x, w) }", w=WEIGHTS)
    parsed.ir_version = ir_version
    assert list(build(parsed, log)) == ["x", "y"]


def test_changed_names_types_shapes_and_outputs(log, cuda):
    network = parse(
        model("(float[1,4] x) => (float[1,3] y) { p = MatMul(x, w)  y = Relu(p) }", w=WEIGHTS), log
    )
    first, inner = network.get_input(0), network.get_layer(0).get_output(0)
    first.name, first.shape, first.dtype = "w", [-1, 4], trt.float16
    network.unmark_output(network.get_output(0))
    network.mark_output(inner)
    assert (inner.shape, inner.dtype) == ((-1, 3), trt.float32)
    inner.dtype = trt.int32
    engine = build(network, log, {"w": BATCHES["x"]})
    (result,) = cuda.infer(engine.create_execution_context(), w=X.astype(np.float16))
    assert list(engine) == ["w", "p"]
    assert result.dtype == np.int32 and (result == X @ WEIGHTS).all()


def test_doubles_become_floats_and_other_types_are_refused(log, cuda):
    engine = build(model("(double[2,4] x) => (double[2,4] y) { y = Neg(x) }"), log)
    assert (cuda.infer(engine.create_execution_context(), x=X)[0] == -X).all()
    with pytest.raises(NotImplementedError, match="bfloat16 input or output 'y'"):
        build(model("(float[4] x) => (bfloat16[4] y) { y = Cast<to=16>(x) }"), log)


@pytest.mark.parametrize(
    ("profiles", "reason"),
    [
        ([], "profile 0 lacks it"),
        ([BATCHES, {}], "profile 1 lacks it"),
        ([{"x": [(1, 4), (1, 4), (1, 5)]}], "Only a size of -1"),
        ([{"x": [(4,)] * 3}], "Only a size of -1"),
    ],
)
def test_profiles_must_suit_the_network(log, profiles, reason):
    assert serialise(parse(dense(), log), log, *profiles) is None
    assert reason in log.take()


@pytest.mark.parametrize("bounds", [[(2,), (1,), (3,)], [(1,), (1, 1), (3,)], [(-1,), (1,), (3,)]])
def test_an_inconsistent_range(log, bounds):
    profile = trt.Builder(log).create_optimization_profile()
    with pytest.raises(ValueError, match="'x'"):
        profile.set_shape("x", *bounds)
    assert profile.get_shape("x") == []


def test_settings_are_read_back_and_a_timing_cache_survives(log):
    with trt.Builder(log) as builder, builder.create_builder_config() as config:
        config.set_flag(trt.BuilderFlag.FP16)
        config.clear_flag(trt.BuilderFlag.TF32)
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 20)
        assert config.set_timing_cache(config.create_timing_cache(b"of NVIDIA's"), ignore_mismatch=False)
    assert config.flags == 1 << int(trt.BuilderFlag.FP16)
    assert config.get_memory_pool_limit(trt.MemoryPoolType.WORKSPACE) == 1 << 20
    assert bytes(config.get_timing_cache().serialize()) == b"of NVIDIA's"


def test_the_rest_of_the_api_raises_an_error_that_names_it(log):
    builder, network = trt.Builder(log), parse(dense(), log)
    config = builder.create_builder_config()

    class Calibrator(trt.IInt8EntropyCalibrator2):
        def __init__(self):
            self.batch = 1

    config.set_flag(trt.BuilderFlag.STRIP_PLAN)
    for name, attempt in {
        "IInt8EntropyCalibrator2": Calibrator,
        "tensorrt.get_plugin_registry": lambda: trt.get_plugin_registry(),
        "INetworkDefinition.add_input": lambda: network.add_input("x", trt.float32, (1,)),
        "IBuilderConfig.algorithm_selector": lambda: setattr(config, "algorithm_selector", object()),
        "STRIP_PLAN": lambda: builder.build_serialized_network(network, config),
        "INT8": lambda: setattr(network.get_input(0), "dtype", trt.int8),
    }.items():
        with pytest.raises(NotImplementedError, match=name):
            attempt()
    assert not hasattr(network, "add_input")


def test_dims_and_types():
    dims = trt.Dims([2, 3, 4])
    dims[0] = 5
    assert dims == (5, 3, 4) and dims == trt.Dims3(5, 3, 4) and dims != [5, 3]
    assert (dims[1:], dims[-1], str(dims), trt.volume(dims)) == ((3, 4), 4, "(5, 3, 4)", 60)
    assert np.empty(dims, trt.nptype(trt.float16)).nbytes == 60 * trt.float16.itemsize
    with pytest.raises(TypeError):
        trt.nptype(trt.bfloat16)


def test_nvidias_remote_and_unknown_providers_are_never_chosen(monkeypatch, log):
    def names(*words):
        return [f"{word}ExecutionProvider" for word in words]

    available = names("Tensorrt", "NvTensorRTRTX", "CUDA", "Azure", "New", "CPU", "OpenVINO", "MIGraphX")
    assert choose_providers(available) == names("MIGraphX", "OpenVINO", "CPU")
    monkeypatch.setenv("POBI_TENSORRT_PROVIDER", "openvino")
    assert choose_providers(available) == names("OpenVINO", "CPU")
    monkeypatch.setenv("POBI_TENSORRT_PROVIDER", "Azure")
    assert serialise(parse(dense(), log), log, BATCHES) is None
    assert "POBI_TENSORRT_PROVIDER" in log.take()
