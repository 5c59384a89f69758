import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest

from pobi.home import library
from tests.tensorrt.support import Log, trt


class Cuda:
    """Device memory and a stream that does not wait for the default one, through pobi's driver."""

    def __init__(self):
        self.driver = ctypes.CDLL(str(library("libcuda.so.1")))
        self.context, stream = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuCtxCreate_v2", byref(self.context), 0, 0)
        self.call("cuStreamCreate", byref(stream), 1)
        self.stream = stream.value

    def call(self, name, *arguments):
        assert self.driver[name](*arguments) == 0, name

    def allocate(self, size):
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(max(size, 1)))
        return address.value

    def put(self, array):
        address = self.allocate(array.nbytes)
        self.call("cuMemcpyHtoD_v2", c_uint64(address), array.tobytes(), c_size_t(array.nbytes))
        return address

    def get(self, address, shape, dtype=np.float32):
        array = np.empty(shape, dtype)
        self.call("cuCtxSynchronize")
        self.call("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), c_uint64(address), c_size_t(array.nbytes))
        return array

    def infer(self, context, **inputs):
        """The outputs, in buffers of the sizes that the context reports."""
        engine, layouts = context.engine, {}
        for name, array in inputs.items():
            assert context.set_input_shape(name, array.shape)
            assert context.set_tensor_address(name, self.put(array))
        for name in engine:
            if engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT:
                layouts[name] = context.get_tensor_shape(name), trt.nptype(engine.get_tensor_dtype(name))
                context.set_tensor_address(name, self.allocate(context.get_max_output_size(name)))
        assert context.execute_async_v3(stream_handle=self.stream)
        return [self.get(context.get_tensor_address(name), *layout) for name, layout in layouts.items()]


@pytest.fixture
def cuda():
    made = Cuda()
    yield made
    made.call("cuCtxDestroy_v2", made.context)


@pytest.fixture
def log():
    """A logger that must hold no error that the test has not taken."""
    made = Log()
    yield made
    assert made.errors == []
