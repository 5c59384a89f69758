"""`ldmatrix`, `stmatrix` and `movmatrix`."""

import numpy as np
import pytest

from tests.matrix import reference
from tests.matrix.reference import run_on_registers, to_elements, to_registers

SHARED = ".shared .align 16 .b8 rows[1024];"

# Thread i keeps row i of shared memory in `%own` registers, and names row `%place0`.
SET_UP = """
    mov.u32 %r1, rows; mad.lo.u32 %r2, %t, 16, %r1; st.shared.v4.b32 [%r2], {own}; bar.sync 0;
    mad.lo.u32 %r3, %place0, 16, %r1; cvt.u64.u32 %rd3, %r3; cvta.shared.u64 %rd3, %rd3;
"""
FORMS = [(count, trans) for count in (1, 2, 4) for trans in ("", ".trans")]
ADDRESSES = {".shared": "%r3", ".shared::cta": "%r3", "": "%rd3"}


def fragments(rows, trans):
    """Four lanes hold a row of each 8 by 8 matrix, or a column."""
    matrices = rows.reshape(-1, 8, 8).transpose(0, 2, 1) if trans else rows.reshape(-1, 8, 8)
    return np.hstack([to_registers(matrix.reshape(32, 2), "u16") for matrix in matrices])


def scene(count):
    """Two warps, with rows in no order. Lanes whose address is not used have a wild one."""
    random = reference.generator(str(count))
    memory = reference.random_bits(random, "u16", (64, 8))
    places = random.permutation(64).reshape(2, 32)
    places[:, 8 * count :] = 1 << 24
    return (
        memory,
        places[:, : 8 * count],
        {"own": to_registers(memory, "u16"), "place": places.reshape(64, 1)},
    )


def check_load(device, count, trans, space):
    memory, used, operands = scene(count)
    code = f"{SET_UP} ldmatrix.sync.aligned.m8n8.x{count}{trans}{space}.b16 {{d}}, [{ADDRESSES[space]}];"
    got = run_on_registers(device, code, 32, count, declarations=SHARED, **operands)
    np.testing.assert_array_equal(got, np.vstack([fragments(memory[rows], trans) for rows in used]))


@pytest.mark.parametrize("space", ADDRESSES)
@pytest.mark.parametrize(("count", "trans"), FORMS)
def test_ldmatrix(device, count, trans, space):
    check_load(device, count, trans, space)


def test_ldmatrix_everywhere(any_device):
    check_load(any_device, 2, ".trans", "")


@pytest.mark.parametrize("space", [".shared", ""])
@pytest.mark.parametrize(("count", "trans"), FORMS)
def test_stmatrix(device, count, trans, space):
    memory, used, operands = scene(count)
    memory[used] ^= 0x5A5A
    code = f"""{SET_UP} stmatrix.sync.aligned.m8n8.x{count}{trans}{space}.b16 [{ADDRESSES[space]}], {{new}};
        bar.sync 0; ld.shared.v4.b32 {{d}}, [%r2];"""
    new = np.vstack([fragments(memory[rows], trans) for rows in used])
    got = run_on_registers(device, code, 32, 4, declarations=SHARED, new=new, **operands)
    np.testing.assert_array_equal(to_elements(got, "u16"), memory)


def test_movmatrix(any_device):
    matrix = reference.random_bits(reference.generator(""), "u16", (8, 8))
    code = "movmatrix.sync.aligned.m8n8.trans.b16 %d0, %a0;"
    got = run_on_registers(any_device, code, 32, 1, a=fragments(matrix, trans=False))
    np.testing.assert_array_equal(got, fragments(matrix, trans=True))
