"""What the OpenCL target refuses, and the forms that only some devices or launches get."""

import re
import struct
from dataclasses import replace

import numpy as np
import pytest

from pobi.errors import PobiError, UnsupportedError
from pobi.ir import interpreter
from pobi.ir.parser import parse_program
from pobi.targets.gpu.options import GpuOptions
from pobi.targets.source.opencl import compile_kernel
from pobi.toolkit import clang
from tests.ptx.harness import Device, kernel
from tests.source.test_agreement import output_of
from tests.support import opencl


def compiled(body, target="opencl", name="k"):
    text = f"kernel @{name}(u64) {{\n%p: i64 = load.param 0\n{body}\nexit\n}}"
    return compile_kernel(parse_program(text), target, GpuOptions((32, 1, 1)))


@pytest.mark.parametrize(
    ("body", "feature", "message"),
    [
        ("%x: f64 = load.global %p\n%y = fadd %x, %x !7\nstore.global %p, %y", "fp64", "fadd needs double"),
        ("%old = atomic.global.relaxed.add %p, 1:i64 !7", "int64-atomics", "atomic needs 64-bit atomics"),
    ],
)
def test_a_missing_feature_names_the_kernel_and_line(body, feature, message):
    with pytest.raises(UnsupportedError, match=f"kernel scale: line 7: {message}"):
        compiled(body, name="scale")
    assert compiled(body, f"opencl:{feature}").code


def test_doubles_are_moved_without_double_precision():
    body = "ld.global.f64 %fd, [%out]; st.global.f64 [%out+8], %fd; st.global.f64 [%out], 0d3FF0000000000000;"
    device = Device(lambda *arguments, **launch: opencl.run(*arguments, without=["fp64"], **launch))
    assert device.run(kernel(f".reg .f64 %fd; {body}"), [5, 6, 0, 0]) == [0, 0x3FF00000, 5, 6]


@pytest.mark.parametrize("target", ["opencl:fp128", "opencl:", "gfx1100"])
def test_an_unknown_target_lists_the_features(target):
    with pytest.raises(PobiError, match=r"unknown target .* sub-groups-32"):
        compiled("", target)


def test_a_name_stays_in_its_comment():
    name = r'"x\n#error 破壁 */ ??/\\"'
    program = compiled("store.global %p, 7:i32", opencl.target(), name)
    out = np.zeros(1, np.uint32)
    opencl.launch_compiled(program, 1, 32, struct.pack("Q", out.ctypes.data), buffers=[out])
    assert out[0] == 7
    assert program.code.count(b"#error") == 1


def kernel_body(body):
    return compiled(body, "opencl:int64-atomics").code.decode().partition("kernel void")[2]


def test_faults_and_polling_need_no_atomics_on_the_hosts_memory():
    body = kernel_body(
        "jump poll\npoll:\n%x: i32 = load.global.relaxed.system %p\n%set = ne %x, 0\n"
        "%lane = special.thread_x\n%first = eq %lane, 0\nbranch %set, done, poll\n"
        "done:\nbranch %first, fail, end\nfail:\ntrap\nend:"
    )
    assert "volatile" in body
    assert not re.search(r"pobi_(load|store)_global_system", body)


@pytest.mark.parametrize("results", ["%x: i8", "%x: i16", "%x: i64, %y: i64"])
def test_an_ordered_access_with_no_atomic_form_is_fenced(results):
    values = re.sub(r": i\d+", "", results)
    body = kernel_body(f"{results} = load.global.relaxed.device %p\nstore.global.relaxed.device %p, {values}")
    assert re.findall("acquire|volatile|release", body) == ["acquire", "volatile", "volatile", "release"]


def test_exact_division_is_asked_for_where_the_device_has_it():
    assert compiled("").code.startswith(b"// options:\n")
    assert compiled("", "opencl:ieee-divide").code.startswith(b"// options: -cl-fp32-correctly-rounded")


def test_sub_groups_of_another_size_are_a_fault():
    if "sub-groups-32" not in opencl.features():
        pytest.skip("this driver has no sub-groups")
    program = compiled("%x = ballot -1, true\nstore.global %p, %x", opencl.target())
    narrow = replace(program, code=program.code.replace(b"sub_group_size(32)", b"sub_group_size(16)"))
    out = np.zeros(1, np.uint32)
    with pytest.raises(interpreter.KernelFault):
        opencl.launch_compiled(narrow, 1, 32, struct.pack("Q", out.ctypes.data), buffers=[out])


@pytest.mark.parametrize("version", ["CL1.2", "CL2.0", "CL3.0"])
def test_ordered_accesses_in_each_version_of_the_language(version):
    text = """
    shared @counter size 8 align 8
    kernel @k(u64, u64) {
      %in: i64 = load.param 0
      %out: i64 = load.param 8
      %t = special.thread_x
      %counter = address @counter
      store.shared %counter, 0:i64
      barrier
      %a = atomic.shared.acq_rel.block.add %counter, 3:i64
      barrier
      %sum: i64 = load.shared.acquire.block %counter
      store.global.release.system %out, %sum
      %low: i32, %high: i32 = load.global.acquire %in
      %second = add %out, 8
      store.global.relaxed %second, %high, %low
      fence.seq_cst
      %third = add %out, 16
      %below = sub 5, %t
      %b = atomic.global.relaxed.smin %third, %below
      %fourth = add %out, 24
      %c = atomic.global.relaxed.exchange %fourth, 9:i64
      %fifth = add %out, 32
      %d = compare_swap.global.seq_cst %fifth, 0:i32, 4:i32
      exit
    }"""
    assert output_of(opencl.run_as_gpu, text, version=version) == output_of(interpreter.run, text)


@pytest.mark.parametrize(("scope", "level"), [("block", "cta"), ("device", "gl"), ("system", "sys")])
def test_a_fence_keeps_its_scope_on_nvidias_driver(scope, level):
    """There `mem_fence` orders only what the block sees. clang stands in for that driver's compiler."""
    command = [*clang.executable(), "--target=nvptx64-nvidia-nvcl", "-nogpulib", "-cl-std=CL1.2", "-O2", "-S"]
    command += ["-cl-no-stdinc", "-Duchar=unsigned char", "-Duint=unsigned", "-Dulong=unsigned long"]
    source = compiled(f"fence.seq_cst.{scope}").code.decode()
    ptx = clang.run([*command, "-Dcl_nv_pragma_unroll", "-x", "cl", "-", "-o", "-"], source).text
    assert set(re.findall(r"membar\.\w+", ptx)) == {f"membar.{level}"}


@pytest.mark.parametrize(
    ("target", "count", "is_optimised"),
    [
        ("opencl:cpu:sub-groups-32", 10, True),
        ("opencl:cpu:sub-groups-32", 2001, False),
        ("opencl:sub-groups-32", 2001, True),
    ],
)
def test_a_cpu_runtime_does_not_optimise_thousands_of_shuffles(target, count, is_optimised):
    steps = [f"%v{step + 1} = shuffle -1:i32, %v{step}, %v{step}" for step in range(count)]
    body = "\n".join(["%v0 = special.thread_x", *steps, f"store.global %p, %v{count}"])
    assert (b"-cl-opt-disable" not in compiled(body, target).code) == is_optimised
