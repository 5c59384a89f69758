import os
import sys

import pytest

from pobi.home import home


@pytest.fixture(autouse=True)
def in_a_folder_without_nvidia(tmp_path, monkeypatch):
    """An empty working folder, no virtual environment, and no sign of NVIDIA's toolkit."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("CUDA", "NVCC", "MAKE")) or name in ("CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH"):
            monkeypatch.delenv(name)
    folders = [folder for folder in os.get_exec_path() if not os.path.exists(os.path.join(folder, "nvcc"))]
    monkeypatch.setenv("PATH", ":".join([*(f for f in folders if not f.startswith(sys.prefix)), "/usr/bin"]))
    if home().name != "toolkit_home":  # POBI_HOME is outside any Python environment
        monkeypatch.setenv("POBI_PYTHON", sys.executable)
