"""The calls on symmetric and triangular matrices, and sums and scalings, against NumPy."""

import itertools

import numpy as np
import pytest

from tests.libs.cublas.operands import (
    DIAGONALS,
    OPERATIONS,
    SIDES,
    TRIANGLES,
    Matrix,
    Vector,
    blas,
    each_type,
    each_width,
    mirrored,
    scalar,
    triangle_of,
)
from tests.libs.harness import LETTERS, Device, data_type, random_array, widened

SHAPES = [(0, 3), (1, 1), (75, 18), (5, 70)]
N = "CUBLAS_OP_N"


def on_side(side, square, other):
    return square @ other if side == SIDES[0] else other @ square


@pytest.mark.parametrize("name", ["Ssymm", "Dsymm", "Csymm", "Zsymm", "Chemm", "Zhemm"])
@each_width
def test_a_symmetric_matrix_times_another(handle, rng, name, width):
    dtype = LETTERS[name[0]]
    for (m, n), side, uplo in itertools.product(SHAPES, SIDES, TRIANGLES):
        a = Matrix(rng, (m, m) if side == SIDES[0] else (n, n), dtype)
        b, c, alpha = Matrix(rng, (m, n), dtype), Matrix(rng, (m, n), dtype), scalar(rng, name[0])
        blas[f"{name}_v2{width}"](
            handle, side, uplo, m, n, alpha, *a.arguments, *b.arguments, 2, *c.arguments
        )
        c.expect(alpha * on_side(side, mirrored(a.value, uplo, name[1] == "h"), b.value) + 2 * c.value)


@pytest.mark.parametrize(
    "name",
    [
        *(letter + "syr" + ending for letter in "SDCZ" for ending in ("k_v2", "2k_v2", "kx")),
        *(letter + "her" + ending for letter in "CZ" for ending in ("k_v2", "2k_v2", "kx")),
        *("CsyrkEx", "Csyrk3mEx", "CherkEx", "Cherk3mEx"),
    ],
)
@each_width
@pytest.mark.sampled(3)
def test_updates_of_one_triangle(handle, rng, name, width):
    dtype, is_hermitian, is_double = LETTERS[name[0]], name[1] == "h", "2k" in name
    turn = "CUBLAS_OP_C" if is_hermitian else "CUBLAS_OP_T"
    adjoint = OPERATIONS[turn]
    for (n, k), uplo, operation in itertools.product([*SHAPES, (4, 0)], TRIANGLES, (N, turn)):
        factors = [
            Matrix(rng, (n, k) if operation == N else (k, n), dtype)
            for _ in range(1 + (is_double or "kx" in name))
        ]
        c = Matrix(rng, (n, n), dtype)
        alpha = 0.75 if is_hermitian and not is_double else scalar(rng, name[0])
        kind = [data_type(dtype)] * name.endswith("Ex")
        operands = [each for matrix in factors for each in (matrix.device, *kind, matrix.leading)]
        blas[name + width](handle, uplo, operation, n, k, alpha, *operands, 2, c.device, *kind, c.leading)

        first, last = (OPERATIONS[operation](matrix.value) for matrix in (factors[0], factors[-1]))
        added = alpha * first @ adjoint(last)
        after = mirrored(added + is_double * adjoint(added) + 2 * c.value, uplo, is_hermitian)
        c.expect(np.where(TRIANGLES[uplo](np.ones((n, n))), after, c.value))


def triangular_cases(rng, dtype, batch=()):
    """The leading arguments, a triangle that is well conditioned, and its value as the arguments say."""
    for (m, n), side, uplo in itertools.product(SHAPES, SIDES, TRIANGLES):
        for operation, diagonal in zip(OPERATIONS, rng.choice(DIAGONALS, 3), strict=True):
            order = m if side == SIDES[0] else n
            square = widened(random_array(rng, (order, order), dtype)) / 16 + 2 * np.eye(order)
            a = Matrix(rng, np.dstack([square] * batch[0]) if batch else square, dtype)
            value = OPERATIONS[operation](triangle_of(a.value[..., 0] if batch else a.value, uplo, diagonal))
            yield (side, uplo, operation, str(diagonal), m, n), a, value


@each_type
@each_width
def test_multiplying_by_a_triangle(handle, rng, letter, width):
    for head, a, value in triangular_cases(rng, LETTERS[letter]):
        b, c, alpha = Matrix(rng, head[-2:], a.dtype), Matrix(rng, head[-2:], a.dtype), scalar(rng, letter)
        for result in (c, b):
            blas[f"{letter}trmm_v2{width}"](
                handle, *head, alpha, *a.arguments, *b.arguments, *result.arguments
            )
            result.expect(alpha * on_side(head[0], value, b.value))


@each_type
@each_width
def test_dividing_by_a_triangle(handle, rng, letter, width):
    for head, a, value in triangular_cases(rng, LETTERS[letter], batch=(2,)):
        b, several = Matrix(rng, head[-2:], a.dtype), Matrix(rng, (*head[-2:], 2), a.dtype)
        alpha, inverse = scalar(rng, letter), np.linalg.inv(value)
        blas[f"{letter}trsm_v2{width}"](handle, *head, alpha, *a.arguments, *b.arguments)
        b.expect(alpha * on_side(head[0], inverse, b.value))
        operands = (a.pointers(), a.leading, several.pointers(), several.leading)
        blas[f"{letter}trsmBatched{width}"](handle, *head, alpha, *operands, 2)
        several.expect(
            np.dstack([alpha * on_side(head[0], inverse, several.value[..., i]) for i in range(2)])
        )


@pytest.mark.parametrize("on_device", [False, True])
def test_a_solution_scaled_by_zero_is_zero_whatever_the_triangle(handle, rng, on_device):
    a, b = (Matrix(rng, np.full((40, 40), np.nan), np.float32) for _ in range(2))
    blas.SetPointerMode_v2(handle, int(on_device))
    zero = Device(np.zeros(1, np.float32)) if on_device else 0
    blas.Strsm_v2(handle, 0, 0, N, 0, 40, 40, zero, *a.arguments, *b.arguments)
    assert not b.get().any()


@each_type
@each_width
def test_sums_and_transposes(handle, rng, letter, width):
    geam = blas[f"{letter}geam{width}"]
    for (m, n), (first, second) in itertools.product(SHAPES, itertools.product(OPERATIONS, repeat=2)):
        a, b, c = (
            Matrix(rng, (m, n) if each == N else (n, m), LETTERS[letter]) for each in (first, second, N)
        )
        geam(handle, first, second, m, n, 2, *a.arguments, 0, None, b.leading, *c.arguments)
        geam(handle, N, second, m, n, 1, *c.arguments, 3, *b.arguments, *c.arguments)
        c.expect(2 * OPERATIONS[first](a.value) + 3 * OPERATIONS[second](b.value))


def test_a_transpose_in_place_is_refused(handle, rng):
    a = Matrix(rng, (4, 4), np.float32)
    operands = (1, *a.arguments, 0, *a.arguments, *a.arguments)
    assert blas.status("Sgeam", handle, "CUBLAS_OP_T", N, 4, 4, *operands) == "INVALID_VALUE"
    a.expect(a.value, ulps=0)


@each_type
@each_width
def test_scaling_rows_or_columns(handle, rng, letter, width):
    for (m, n), side, step in itertools.product(SHAPES, SIDES, (1, -2)):
        a, c = Matrix(rng, (m, n), LETTERS[letter]), Matrix(rng, (m, n), LETTERS[letter])
        x = Vector(rng, m if side == SIDES[0] else n, a.dtype, step)
        blas[f"{letter}dgmm{width}"](handle, side, m, n, *a.arguments, *x.arguments, *c.arguments)
        c.expect(on_side(side, np.diag(x.value), a.value))
