"""The math libraries' tables against NVIDIA's headers, where those are installed.

pip install nvidia-cublas==13.1.* nvidia-cufft==12.0.* nvidia-curand==10.4.0.* nvidia-cusolver==12.0.* \
    nvidia-cusparse==12.6.* nvidia-cudnn-cu13==9.20.*
"""

import re

import pytest

from pobi.api import headers
from pobi.api.math_table import math_libraries
from pobi.home import home
from tests.api.test_tables import facts, installed_copies
from tests.support.programs import cxx, run

HEADERS = {
    "cublas": ["cublas_v2.h", "cublasXt.h"],
    "cublaslt": ["cublasLt.h"],
    "cudnn": ["cudnn.h"],
    "cufft": ["cufft.h", "cufftXt.h"],
    "curand": ["curand.h"],
    "cusolver": ["cusolverDn.h", "cusolverSp.h", "cusolverRf.h", "cusolverSp_LOWLEVEL_PREVIEW.h"],
    "cusparse": ["cusparse.h"],
    "nccl": ["nccl.h"],
}
each_library = pytest.mark.parametrize("library", math_libraries(), ids=lambda library: library.name)


@pytest.mark.full
@each_library
def test_constants_layouts_and_signatures_match(library, tmp_path):
    copies = [installed_copies(name) for name in (HEADERS[library.name][0], "crt/host_config.h")]
    if not all(copies):
        pytest.skip(f"NVIDIA's headers for {library.name} are not installed")
    flags = ["-w", f"-I{copies[0][0].parent}", f"-I{copies[1][0].parents[1]}"]
    prelude = "".join(f"#include <{name}>\n" for name in HEADERS[library.name])
    known = set(re.findall(r"\w+", run("c++", "-E", "-dD", *flags, "-xc++", "-", input=prelude).stdout))

    # The functions that CUDA 13 dropped are not declared there, and versions differ in their last part.
    rows = [row for row in library.newest.functions.values() if row.implemented and row.name in known]
    signatures = [(row.name, f"{row.returns}({headers.parameter_list(row.parameters)})") for row in rows]
    checks = [f"static_cast<std::add_pointer_t<{signature}>>(&{name});\n" for name, signature in signatures]
    cxx(f"{prelude}#include <type_traits>\nvoid check() {{{''.join(checks)}}}", tmp_path / "c", "-c", *flags)

    known |= {"sizeof", "alignof", "offsetof", "intptr_t"}
    shared = [fact for fact in facts(library.newest) if known.issuperset(re.findall(r"\b[A-Za-z_]\w*", fact))]
    prints = [f'printf("{fact} = %lld\\n", (long long)({fact}));\n' for fact in shared if "_VER" not in fact]
    main = f"#include <cstddef>\n#include <cstdint>\n#include <cstdio>\nint main() {{\n{''.join(prints)}}}"
    theirs = cxx(prelude + main, tmp_path / "theirs", *flags)
    ours = cxx(f"#include <{library.header}>\n{main}", tmp_path / "ours", "-w", f"-I{home() / 'include'}")
    assert run(ours).stdout.splitlines() == run(theirs).stdout.splitlines()


@each_library
def test_a_header_serves_c(library):
    flags = ["-xc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", f"-I{home() / 'include'}"]
    result = run("c++", *flags, "-", input=f"#include <{library.header}>\n")
    assert result.returncode == 0, result.stderr
