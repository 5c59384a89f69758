"""`pobi run app.cu`"""

from tests.support.programs import pobi

SOURCE = """
#include <cstdio>
#include "number.h"
#warning building
__global__ void show() { printf("%d\\n", NUMBER + EXTRA); }
int main(int count, char** words) {
  for (int i = 1; i < count; ++i) printf("%s|", words[i]);
  show<<<1, 1>>>();
  return cudaDeviceSynchronize() == cudaSuccess ? 7 : 1;
}
"""


def test_a_program_is_built_again_only_when_something_changes(tmp_path, cold_cache):
    def run(*arguments, extra=0):
        result = pobi("run", f"--nvcc=-DEXTRA={extra}", "my app.cu", *arguments, cwd=tmp_path)
        assert result.returncode == 7, result.stderr
        return result.stdout, "built" if "building" in result.stderr else "cached"

    (tmp_path / "my app.cu").write_text(SOURCE)
    (tmp_path / "number.h").write_text("#define NUMBER 1")
    assert run("--", "-a b", "--") == ("-a b|--|1\n", "built")
    assert run("--size", "3") == ("--size|3|1\n", "cached")
    (tmp_path / "number.h").write_text("#define NUMBER 2")
    assert run() == ("2\n", "built")
    assert run(extra=10) == ("12\n", "built")
    assert {path.name for path in tmp_path.iterdir()} == {"my app.cu", "number.h", cold_cache.name}


def test_a_compile_error(tmp_path):
    (tmp_path / "app.cu").write_text("int main() {\n  nonsense;\n}\n")
    result = pobi("run", "app.cu", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("app.cu:2:3: error: ")
