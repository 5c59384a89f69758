"""The auditor against a stand-in for NVIDIA's libnvvm, which prints the options that reach it."""

import pytest

from tests.support.programs import cxx, run, run_on_pobi

LIBRARY = r"""
#include <cstdio>
extern "C" int nvvmCompileProgram(void* program, int count, const char** options) {
  printf("%d %s", RELEASE, (const char*)program);
  for (int i = 0; i < count; ++i) printf(" %s", options[i]);
  puts("");
  return 6;
}
"""

# It calls the library that it is linked with, and then each one that it is told to open.
PROGRAM = r"""
#include <dlfcn.h>
extern "C" int nvvmCompileProgram(const void*, int, const char**);
int main(int argc, char** argv) {
  const char* options[] = {"-arch=compute_80", "-gen-lto", "-ftz=1"};
  for (int i = 1; i < argc; ++i) {
    void* found = dlsym(dlopen(argv[i], RTLD_NOW), "nvvmCompileProgram");
    ((decltype(&nvvmCompileProgram))found)("opened", 3, options);
  }
  nvvmCompileProgram("bare", 0, nullptr);
  return nvvmCompileProgram("linked", 3, options);
}
"""


@pytest.mark.parametrize("layout", ["separate-code", "noseparate-code"])
def test_libnvvm_is_asked_for_ptx_in_place_of_lto_ir(tmp_path, layout):
    flags = ("-shared", "-fPIC", f"-Wl,-z,{layout}")
    linked, opened = (cxx(LIBRARY, tmp_path / f"libnvvm.so.{n}", *flags, f"-DRELEASE={n}") for n in (3, 4))
    program = cxx(PROGRAM, tmp_path / "program", linked, "-ldl")
    result = run_on_pobi(program, opened)
    assert (result.returncode, result.stderr) == (6, "")
    assert result.stdout == "4 opened -arch=compute_80 -ftz=1\n3 bare\n3 linked -arch=compute_80 -ftz=1\n"
    assert run(program, opened).stdout.count("-gen-lto") == 2
