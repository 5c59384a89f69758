"""libnvrtc and libnvJitLink through ctypes."""

import ctypes
import os
from ctypes import byref, c_char_p, c_size_t, c_void_p

import numpy as np

import pobi
from pobi.api import table
from pobi.python_api.driver import open_library

_NVRTC_ERRORS = {
    code: name.removeprefix("NVRTC_").removeprefix("ERROR_") for code, name, _ in table.nvrtc().errors()
}
_LINK_ERRORS = {
    code: name.removeprefix("NVJITLINK_").removeprefix("ERROR_")
    for code, name, _ in table.nvjitlink().errors()
}


def strings(words):
    return (c_char_p * len(words))(*map(os.fsencode, words))


class _Object:
    def output(self, kind):
        size = c_size_t()
        assert self.call(f"Get{kind}Size", byref(size)) == "SUCCESS"
        buffer = ctypes.create_string_buffer(size.value)
        assert self.call(f"Get{kind}", buffer) == "SUCCESS"
        return buffer.raw

    def text(self, kind):
        return self.output(kind).removesuffix(b"\0").decode()


class Program(_Object):
    def __init__(self, source, name="test.cu", headers=None, expressions=()):
        self.library = open_library("libnvrtc.so.13")
        self.handle = c_void_p()
        headers = headers or {}
        arguments = source.encode(), name.encode(), len(headers), strings(headers.values()), strings(headers)
        assert self.library.nvrtcCreateProgram(byref(self.handle), *arguments) == 0
        for expression in expressions:
            assert self.call("AddNameExpression", expression.encode()) == "SUCCESS"

    def call(self, function, *arguments):
        return _NVRTC_ERRORS[self.library[f"nvrtc{function}"](self.handle, *arguments)]

    def compile(self, *options):
        return self.call("CompileProgram", len(options), strings(options))

    def built(self, *options):
        assert self.compile(*options) == "SUCCESS", self.log
        return self

    @property
    def log(self):
        return self.text("ProgramLog")

    def lowered(self, expression):
        name = c_char_p()
        status = self.call("GetLoweredName", expression.encode(), byref(name))
        return name.value.decode() if status == "SUCCESS" else status

    def answer(self, kernel="answer"):
        return answer_of(pobi.load_ptx(self.text("PTX")), kernel)


class Linker(_Object):
    CUBIN, PTX, LTOIR, FATBIN, OBJECT = range(1, 6)

    def __init__(self, *options):
        self.library = open_library("libnvJitLink.so.13")
        self.handle = c_void_p()
        self.status = _LINK_ERRORS[
            self.library.nvJitLinkCreate(byref(self.handle), len(options), strings(options))
        ]

    def call(self, function, *arguments):
        return _LINK_ERRORS[self.library[f"nvJitLink{function}"](self.handle, *arguments)]

    def add(self, kind, data, name):
        return self.call("AddData", kind, data, c_size_t(len(data)), name.encode())

    @property
    def log(self):
        return self.text("ErrorLog")


def answer_of(module, kernel="answer"):
    """What one thread of a kernel writes to its int*."""
    out = np.zeros(1, np.int32)
    module.kernel(kernel).launch(out, grid=1, block=1)
    return out[0]


def answer_of_image(image, folder):
    (folder / "image").write_bytes(image)
    return answer_of(pobi.load_file(folder / "image"))
