"""Execution contexts, on pobi's driver."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest

from tests.tensorrt.support import BATCHES, WEIGHTS, build, dense, model, trt


def rows(count):
    return np.arange(4 * count, dtype=np.float32).reshape(count, 4) - 3


def expected(x):
    return np.maximum(x @ WEIGHTS, 0)


@pytest.fixture
def context(log):
    return build(dense(), log, BATCHES).create_execution_context()


def test_each_batch_in_the_profile(cuda, context):
    engine = context.engine
    assert [engine.get_tensor_shape(name) for name in engine] == [(-1, 4), (-1, 3)]
    assert engine.get_tensor_profile_shape("x", 0) == BATCHES["x"]
    assert (context.infer_shapes(), context.get_tensor_shape("y")) == (["x"], (-1, 3))
    for count in (8, 1, 5):
        np.testing.assert_array_equal(cuda.infer(context, x=rows(count))[0], expected(rows(count)))
    assert (context.infer_shapes(), context.get_tensor_strides("y")) == ([], (3, 1))


def test_a_profile_of_one_shape_makes_the_engine_static(log):
    engine = build(dense(), log, {"x": [(2, 4)] * 3})
    assert [engine.get_tensor_shape(name) for name in engine] == [(2, 4), (2, 3)]


def test_computed_shapes_are_known_before_the_run_whatever_the_model_declares(cuda, log):
    text = """(float[n,4] x) => (float[1,n,7] y, float total) {
        count = Shape<end=1>(x)  twice = Add(count, count)  target = Concat<axis=0>(ends, twice, rest)
        y = Reshape(x, target)  total = ReduceSum<keepdims=0>(x) }"""
    engine = build(model(text, ends=np.array([1]), rest=np.array([-1])), log, BATCHES)
    assert (engine.get_tensor_shape("y"), engine.get_tensor_shape("total")) == ((1, -1, 2), ())
    y, total = cuda.infer(engine.create_execution_context(), x=rows(3))
    np.testing.assert_array_equal(y, rows(3).reshape(1, 6, 2))
    assert total == rows(3).sum()


@pytest.mark.parametrize(
    ("name", "shape", "reason"),
    [
        ("x", (9, 4), "outside optimization profile 0"),
        ("x", (-1, 4), "outside optimization profile 0"),
        ("x", (2, 5), "does not match"),
        ("x", (4,), "does not match"),
        ("y", (2, 3), "is an output"),
        ("z", (2, 4), "no tensor 'z'"),
    ],
)
def test_a_refused_shape_changes_nothing(context, log, name, shape, reason):
    assert context.set_input_shape("x", [3, 4])
    assert context.set_input_shape(name, shape) is False
    assert reason in log.take()
    assert context.get_tensor_shape("y") == (3, 3)


def test_a_missing_shape_or_address(cuda, context, log):
    assert context.execute_async_v3(cuda.stream) is False
    assert "set_input_shape" in log.take()
    context.set_input_shape("x", (2, 4))
    context.set_tensor_address("x", cuda.put(rows(2)))
    assert context.execute_async_v3(cuda.stream) is False
    assert "'y' has no address" in log.take()


def test_a_buffer_that_is_too_small_or_on_the_host(cuda, context):
    context.set_input_shape("x", (8, 4))
    x = rows(8)
    with pytest.raises(RuntimeError, match=r"write 'y', which as float32 \(8, 3\) needs 96 bytes"):
        context.execute_v2([cuda.put(x), cuda.allocate(12)])
    with pytest.raises(RuntimeError, match="read 'x'"):
        context.execute_v2([x.ctypes.data, cuda.allocate(96)])


def test_inputs_that_disagree(cuda, log):
    parsed = model("(float[n,4] x, float[n,4] z) => (float[n,4] y) { y = Add(x, z) }")
    context = build(parsed, log, BATCHES | {"z": BATCHES["x"]}).create_execution_context()
    assert context.set_input_shape("x", (2, 4)) and context.set_input_shape("z", (3, 4))
    assert context.execute_v2([cuda.allocate(64)] * 3) is False
    assert "Incompatible dimensions" in log.take()
    with pytest.raises(RuntimeError):
        context.infer_shapes()


@pytest.mark.parametrize("call", ["execute_async_v3", "execute_v2"])
def test_earlier_work_on_the_stream_comes_first(cuda, context, call):
    x, y, stream = cuda.put(np.zeros((2, 4), np.float32)), cuda.allocate(24), c_void_p(cuda.stream)
    context.set_input_shape("x", (2, 4))
    context.set_tensor_address("x", x)
    context.set_tensor_address("y", y)
    one = int(np.float32(1).view(np.uint32))
    cuda.call("cuLaunchHostFunc", stream, ctypes.CDLL(None).usleep, c_void_p(50_000))
    cuda.call("cuMemsetD32Async", c_uint64(x), one, c_size_t(8), stream)
    cuda.call("cuMemsetD32Async", c_uint64(y), one, c_size_t(6), stream)
    assert context.execute_v2([x, y]) if call == "execute_v2" else context.execute_async_v3(cuda.stream)
    np.testing.assert_array_equal(cuda.get(y, (2, 3)), expected(np.ones((2, 4))))


def test_a_thread_with_no_current_context(cuda, context):
    x, y = cuda.put(rows(2)), cuda.allocate(24)
    context.set_input_shape("x", (2, 4))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(context.execute_v2, [x, y]).result()
    np.testing.assert_array_equal(cuda.get(y, (2, 3)), expected(rows(2)))


def test_capture_is_refused(cuda, context):
    cuda.infer(context, x=rows(2))
    cuda.call("cuStreamBeginCapture_v2", c_void_p(cuda.stream), 0)
    with pytest.raises(NotImplementedError, match="CUDA graph"):
        context.execute_async_v3(cuda.stream)
    cuda.call("cuStreamEndCapture", c_void_p(cuda.stream), byref(c_void_p()))


def test_a_second_profile(cuda, log):
    context = build(dense(), log, BATCHES, {"x": [(9, 4), (9, 4), (16, 4)]}).create_execution_context()
    context.set_input_shape("x", (2, 4))
    assert context.set_optimization_profile_async(1, cuda.stream)
    assert (context.active_optimization_profile, context.infer_shapes()) == (1, ["x"])
    np.testing.assert_array_equal(cuda.infer(context, x=rows(12))[0], expected(rows(12)))
    with pytest.raises(RuntimeError, match="no optimization profile 2"):
        context.set_optimization_profile_async(2, cuda.stream)


def test_a_shape_tensor_is_read_from_the_host(cuda, log):
    parsed = model("(float[2,4] x, int64[2] size) => (float[a,b] y) { y = Reshape(x, size) }")
    engine = build(parsed, log, {"size": [(1, -1), (2, -1), (4, -1)]})
    context, size = engine.create_execution_context(), np.array([4, -1])
    assert (engine.get_tensor_location("size"), context.infer_shapes()) == (trt.TensorLocation.HOST, ["size"])
    context.set_tensor_address("size", size.ctypes.data)
    np.testing.assert_array_equal(cuda.infer(context, x=rows(2))[0], rows(2).reshape(4, 2))
    size[0] = 8
    assert context.execute_async_v3(cuda.stream) is False
    assert "outside" in log.take()
    context.set_tensor_address("size", cuda.put(size))
    assert context.execute_async_v3(cuda.stream) is False
    assert "host memory" in log.take()


@pytest.mark.parametrize("values", [[0, 5, 0, 7], [0, 0, 0, 0]])
def test_an_output_whose_size_depends_on_the_data(cuda, log, values):
    class Allocator(trt.IOutputAllocator):
        def reallocate_output(self, tensor_name, memory, size, alignment):
            self.address = cuda.allocate(size)
            return self.address

        def notify_shape(self, tensor_name, shape):
            self.shape = shape

    context = build(
        model("(float[4] x) => (int64[1,n] y) { y = NonZero(x) }"), log
    ).create_execution_context()
    allocator = Allocator()
    context.set_tensor_address("x", cuda.put(np.float32(values)))
    assert context.set_output_allocator("y", allocator) and context.get_tensor_shape("y") == (1, -1)
    assert context.execute_async_v3(cuda.stream)
    np.testing.assert_array_equal(cuda.get(allocator.address, allocator.shape, np.int64), np.nonzero(values))


def test_an_output_that_is_not_as_the_model_declared_is_not_written(cuda, log):
    context = build(
        model("(float[4] x) => (int64[1,2] y) { y = NonZero(x) }"), log
    ).create_execution_context()
    with pytest.raises(RuntimeError, match=r"came out as \(1, 4\)"):
        cuda.infer(context, x=np.ones(4, np.float32))


def test_a_branch_that_reads_outer_tensors(cuda, log):
    text = """(float[n,4] x, bool flip) => (float[n,4] y) { y = If(flip) <
        then_branch = negated() => (float[1,4] a) { a = Neg(x) },
        else_branch = kept() => (float[1,4] b) { b = Identity(x) }> }"""
    context = build(model(text), log, BATCHES).create_execution_context()
    np.testing.assert_array_equal(cuda.infer(context, x=rows(3), flip=np.array(True))[0], -rows(3))


def test_the_bindings_of_tensorrt_8(cuda, log):
    engine = build(dense(), log, BATCHES, {"x": [(9, 4)] * 3})
    assert (engine.num_bindings, engine.get_binding_index("y [profile 1]")) == (4, 3)
    assert [engine.binding_is_input(binding) for binding in engine] == [True, False]
    assert (engine.get_binding_dtype(1), engine.get_profile_shape(0, 0)) == (trt.float32, BATCHES["x"])
    context, y = engine.create_execution_context(), cuda.allocate(9 * 12)
    context.active_optimization_profile = 1
    assert context.set_binding_shape(2, (9, 4)) and context.get_binding_shape(3) == (9, 3)
    assert context.execute_async_v2(bindings=[0, 0, cuda.put(rows(9)), y], stream_handle=cuda.stream)
    np.testing.assert_array_equal(cuda.get(y, (9, 3)), expected(rows(9)))


def test_a_tensorrt_8_script_cannot_take_int64_for_int32(cuda, log):
    engine = build(model("(float[4] x) => (int64[1] y) { y = ArgMax(x) }"), log)
    context, bindings = engine.create_execution_context(), [cuda.put(rows(1)), cuda.allocate(8)]
    with pytest.raises(NotImplementedError, match="int64 tensor 'y'"):
        context.execute_async_v2(bindings, cuda.stream)
    assert engine.get_binding_dtype(1) == trt.int64
    assert context.execute_async_v2(bindings, cuda.stream)
    assert cuda.get(bindings[1], (), np.int64) == 3
