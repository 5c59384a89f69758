# mypy: disable-error-code="import-not-found, untyped-decorator"
"""Triton's kernels and torch.compile against PyTorch on the CPU. Run it under `pobi run`."""

import sys
from typing import Any

import torch
import triton
import triton.language as tl

from .checks import Checks

checks = Checks()
torch.manual_seed(1)


def assert_close(actual: Any, expected: Any, tolerance: float) -> None:
    """The tolerance is relative to the largest expected value."""
    limit = tolerance * expected.abs().max().item()
    torch.testing.assert_close(actual.cpu().double(), expected.double(), rtol=0, atol=limit)


@triton.jit
def add_kernel(a: tl.tensor, b: tl.tensor, out: tl.tensor, count: int, BLOCK: tl.constexpr) -> None:
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < count
    tl.store(out + places, tl.load(a + places, inside) + tl.load(b + places, inside), inside)


@checks.add
def vector_add() -> None:
    """Triton makes wider accesses when it knows that the count is a multiple of 16."""
    for dtype, count in ((torch.float32, 100_003), (torch.float32, 4096), (torch.bfloat16, 4096)):
        a, b = torch.randn(2, count).to(dtype)
        out = torch.zeros(count + 1, dtype=dtype).cuda()
        add_kernel[(triton.cdiv(count, 1024),)](a.cuda(), b.cuda(), out, count, BLOCK=1024)
        assert_close(out, torch.cat([a + b, torch.zeros(1)]), 0)


@triton.jit
def softmax_kernel(rows: tl.tensor, out: tl.tensor, height: int, width: int, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    for row in tl.range(tl.program_id(0), height, tl.num_programs(0), num_stages=2):
        values = tl.load(rows + row * width + columns, columns < width, other=float("-inf"))
        powers = tl.exp(values - tl.max(values, 0))
        tl.store(out + row * width + columns, powers / tl.sum(powers, 0), columns < width)


@checks.add
def softmax() -> None:
    for height, width, warps in ((123, 781, 4), (9, 2048, 8)):
        rows = torch.randn(height, width) * 5
        out = torch.zeros(height, width).cuda()
        block = triton.next_power_of_2(width)
        softmax_kernel[(7,)](rows.cuda(), out, height, width, BLOCK=block, num_warps=warps)
        assert_close(out, rows.double().softmax(1), 1e-6)


@triton.jit
def matmul_kernel(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, m: int, n: int, k: int, PRECISION: tl.constexpr
) -> None:
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), out.dtype.element_ty)
    for start in range(0, k, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), other=0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), other=0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=out.dtype.element_ty)
    tl.store(out + rows * n + columns, total, (rows < m) & (columns < n))


@checks.add
def matmul() -> None:
    """Sizes that are multiples of 16 get a pipeline of asynchronous copies."""
    for dtype, precision, (m, n, k), tolerance in (
        (torch.float16, None, (128, 144, 176), 1e-6),
        (torch.float16, None, (100, 70, 75), 1e-6),
        (torch.bfloat16, None, (128, 144, 176), 1e-6),
        (torch.float32, "tf32", (128, 144, 176), 2e-3),
        (torch.float32, "ieee", (100, 70, 75), 1e-6),
        (torch.int8, None, (128, 144, 176), 0),
    ):
        a, b = ((torch.randn(shape) * 10).to(dtype) for shape in ((m, k), (k, n)))
        out = torch.zeros(m, n, dtype=torch.float32 if dtype.is_floating_point else torch.int32).cuda()
        matmul_kernel[triton.cdiv(m, 64), triton.cdiv(n, 64)](a.cuda(), b.cuda(), out, m, n, k, precision)
        assert_close(out, a.double() @ b.double(), tolerance)


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 4)], key=[], reset_to_zero=["total"])
@triton.jit
def statistics_kernel(rows: tl.tensor, sums: tl.tensor, ordered: tl.tensor, total: tl.tensor) -> None:
    places = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(rows + places)
    tl.store(sums + places, tl.cumsum(values, 0))
    tl.store(ordered + places, tl.sort(values))
    tl.atomic_add(total, tl.sum(tl.erf(values), 0))


@checks.add
def scans_sorts_and_atomics_with_autotuning() -> None:
    rows = torch.rand(10, 256)
    sums, ordered, total = (torch.zeros(shape).cuda() for shape in (rows.shape, rows.shape, ()))
    statistics_kernel[(10,)](rows.cuda(), sums, ordered, total)
    assert_close(sums, rows.double().cumsum(1), 1e-6)
    assert_close(ordered, rows.sort(1).values, 0)
    assert_close(total, rows.double().erf().sum(), 1e-6)


@checks.add
def torch_compile() -> None:
    """A loss and its gradients, through the kernels that PyTorch writes in Triton."""

    def loss(inputs: Any, weights: Any) -> Any:
        hidden = torch.nn.functional.layer_norm(torch.nn.functional.gelu(inputs @ weights), (48,))
        return hidden.log_softmax(1)[:, 0].mean()

    on_cpu = [torch.randn(shape, requires_grad=True) for shape in ((20, 32), (32, 48))]
    on_device = [tensor.detach().cuda().requires_grad_() for tensor in on_cpu]
    actual, expected = torch.compile(loss, fullgraph=True)(*on_device), loss(*on_cpu)
    assert_close(actual, expected, 1e-5)
    gradients = torch.autograd.grad(actual, on_device), torch.autograd.grad(expected, on_cpu)
    for found, wanted in zip(*gradients, strict=True):
        assert_close(found, wanted, 1e-4)


if __name__ == "__main__":
    sys.exit(checks.main())
