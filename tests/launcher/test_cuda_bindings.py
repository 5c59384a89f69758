"""The stand-in for `cuda.bindings`, against a package of that shape whose own runtime always fails."""

import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.programs import cxx, run, run_on_pobi

# Exports its functions as Cython does.
RUNTIME = """
#include <Python.h>
static int fail() { return 999; }
static int fill(PyObject* module) {
  PyObject* table = PyDict_New();
  for (auto name : (const char*[]){"_cudaRuntimeGetVersion", "_cudaStreamGetId", "_cudaNovelty", "_helper"}) {
    PyDict_SetItemString(table, name, PyCapsule_New((void*)fail, "signature", nullptr));
  }
  return PyModule_AddObject(module, "__pyx_capi__", table);
}
static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void*)fill}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "runtime", nullptr, 0, nullptr, slots};
PyMODINIT_FUNC INIT() { return PyModuleDef_Init(&definition); }
"""

SCRIPT = """
import ctypes, sys
from cuda.bindings import runtime

def call(name, *arguments):
    get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    get_pointer.restype = ctypes.c_void_p
    address = get_pointer(ctypes.py_object(runtime.__pyx_capi__[name]), b"signature")
    answer = ctypes.c_uint64()
    return ctypes.CFUNCTYPE(ctypes.c_int)(address)(*arguments, ctypes.byref(answer)), answer.value

null, per_thread = ctypes.c_void_p(0), ctypes.c_void_p(2)
status, version = call("_cudaRuntimeGetVersion")
print(status, version // 1000, call("_cudaNovelty")[0], call("_cudaNovelty")[0], call("_helper")[0])
print(call("_cudaStreamGetId", null) == call("_cudaStreamGetId", per_thread))
"""


def install(folder, version, holder, module):
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        pytest.skip("Python's headers are not installed")
    package = folder / "cuda" / "bindings"
    (package / holder).mkdir(parents=True)
    (package / "__init__.py").write_text(f"from cuda.bindings.{holder} import {module} as runtime")
    (package / "_version.py").write_text(f"__version__ = {version!r}")
    flags = ("-shared", "-fPIC", f"-I{headers}", f"-DINIT=PyInit_{module}")
    cxx(RUNTIME, package / holder / f"{module}.so", *flags)


@pytest.mark.parametrize(
    ("version", "holder", "module", "per_thread"),
    [("13.5.1", "_internal", "runtime", False), ("12.9.1", "_bindings", "cyruntime", True)],
)
def test_its_runtime_is_replaced(tmp_path, version, holder, module, per_thread):
    install(tmp_path, version, holder, module)
    environment = {"PYTHONPATH": tmp_path, "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM": int(per_thread)}
    command = (sys.executable, "-S", "-c", SCRIPT)
    result = run_on_pobi(*command, env=environment)
    assert result.stdout == f"0 {version[:2]} 801 801 999\n{per_thread}\n"
    assert result.stderr == "pobi: cudaNovelty is not implemented\n"
    assert run(*command, env=environment).stdout.startswith("999 0 999 999 999\n")


def test_without_the_package_the_import_fails_as_usual():
    result = run_on_pobi(sys.executable, "-S", "-c", "import cuda.bindings.runtime")
    assert "ModuleNotFoundError: No module named 'cuda.bindings'" in result.stderr
