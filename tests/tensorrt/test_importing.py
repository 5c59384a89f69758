"""`import tensorrt`, in a program's own process."""

import sys

from tests.support.programs import run, run_on_pobi

SHOW_VERSION = "import sys, tensorrt; print(tensorrt.__version__, 'pobi' in sys.modules)"


def test_it_hides_an_installed_tensorrt_only_under_pobi_run(tmp_path):
    (tmp_path / "tensorrt.py").write_text("__version__ = 'installed'")
    options = {"env": {"PYTHONPATH": tmp_path}}
    assert run_on_pobi(sys.executable, "-c", SHOW_VERSION, **options).stdout == "10.9.0 False\n"
    assert run(sys.executable, "-c", SHOW_VERSION, **options).stdout == "installed False\n"


def test_a_python_without_the_packages_is_told_what_to_install():
    script = "try: import tensorrt\nexcept ImportError as error: print(error)"
    output = run_on_pobi(sys.executable, "-S", "-c", script).stdout
    assert output.endswith(" -m pip install numpy onnx onnxruntime\n")
