"""Checks PyTorch's features, and two pretrained models, on `cuda` against the CPU."""

import copy
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves

from benchmarks.python_stack.checks import Checks

checks = Checks()


def assert_close(got: Any, wanted: Any, tolerance: float = 1e-4) -> None:
    for ours, theirs in zip(tree_leaves(got), tree_leaves(wanted), strict=True):
        scale = max(theirs.abs().max().item(), 1e-3)
        torch.testing.assert_close(ours.cpu().to(theirs.dtype), theirs, rtol=0, atol=tolerance * scale)


def with_gradients(function: Callable[..., Any], inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    """The results, and the gradients of a weighted sum of them by the inputs and by any parameters."""
    leaves = [each.detach().requires_grad_() for each in inputs]
    results = [each for each in tree_leaves(function(*leaves)) if each.is_floating_point()]
    weights = [torch.arange(each.numel()).cos().view(each.shape).to(each) for each in results]
    parameters = list(function.parameters()) if isinstance(function, nn.Module) else []
    return [*results, *torch.autograd.grad(results, leaves + parameters, weights)]


def compare(function: Any, *inputs: torch.Tensor, dtype: torch.dtype = torch.float32) -> None:
    """A narrow type is compared with float32 on the CPU."""
    ours = copy.deepcopy(function).to("cuda", dtype) if isinstance(function, nn.Module) else function
    got = with_gradients(ours, [each.to(dtype).cuda() for each in inputs])
    wanted = with_gradients(function, [each.to(dtype).float() for each in inputs])
    assert_close(got, wanted, {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 5e-2}[dtype])


def small_network() -> nn.Module:
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Tanh(), nn.Flatten(), nn.Linear(8 * 36, 4)]
    return nn.Sequential(*layers)


@checks.add
def autocast() -> None:
    model, images = small_network(), torch.randn(4, 3, 8, 8)
    wanted = model(images)
    wanted.square().mean().backward()
    for dtype in (torch.float16, torch.bfloat16):
        ours = copy.deepcopy(model).cuda()
        optimizer, scaler = torch.optim.SGD(ours.parameters(), 0.1), torch.amp.GradScaler(init_scale=256)
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype):
            scores = ours(images.cuda())
            loss = scores.float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        assert scores.dtype == dtype and scaler.get_scale() == 256
        stepped = model[0].weight - 0.1 * model[0].weight.grad
        assert_close(
            [scores, ours[0].weight.grad, ours[0].weight], [wanted, model[0].weight.grad, stepped], 5e-2
        )


def _attend(backend: SDPBackend, dtype: torch.dtype) -> None:
    def attend(*inputs: torch.Tensor) -> torch.Tensor:
        with sdpa_kernel(backend if inputs[0].is_cuda else SDPBackend.MATH):
            return functional.scaled_dot_product_attention(*inputs, is_causal=True)

    compare(attend, *torch.randn(3, 2, 2, 70, 32), dtype=dtype)


@checks.add
def attention_by_products() -> None:
    _attend(SDPBackend.MATH, torch.float32)


@checks.add
def memory_efficient_attention() -> None:
    _attend(SDPBackend.EFFICIENT_ATTENTION, torch.float32)
    _attend(SDPBackend.EFFICIENT_ATTENTION, torch.float16)


@checks.add
def flash_attention() -> None:
    _attend(SDPBackend.FLASH_ATTENTION, torch.float16)
    _attend(SDPBackend.FLASH_ATTENTION, torch.bfloat16)


@checks.add
def cuda_graphs() -> None:
    """A whole training step is captured, and replayed on fresh data."""
    model, batches = small_network(), torch.randn(4, 4, 3, 8, 8)
    ours, images = copy.deepcopy(model).cuda(), batches[0].cuda()

    def step(network: nn.Module, batch: torch.Tensor) -> torch.Tensor:
        network.zero_grad()
        loss = network(batch).square().mean()
        loss.backward()
        torch.optim.SGD(network.parameters(), 0.1).step()
        return loss.detach()

    assert_close(step(ours, images), step(model, batches[0]))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss, noise = step(ours, images), torch.rand(8, device="cuda")
    drawn = set()
    for batch in batches[1:]:
        images.copy_(batch)
        graph.replay()
        assert_close(loss, step(model, batch))
        drawn.add(tuple(noise.tolist()))
    assert len(drawn) == len(batches) - 1


@checks.add
def fft() -> None:
    for length in (7, 8, 60):
        compare(lambda x: torch.fft.irfft(torch.fft.rfft(x) ** 2, x.shape[-1]), torch.randn(3, length))
    compare(lambda x: torch.view_as_real(torch.fft.fft2(x)), torch.randn(2, 6, 10))

    def spectrogram(x: torch.Tensor) -> torch.Tensor:
        return torch.stft(x, 16, window=torch.hann_window(16, device=x.device), return_complex=True).abs()

    compare(spectrogram, torch.randn(64))


@checks.add
def linalg() -> None:
    square = torch.randn(2, 6, 6) + 4 * torch.eye(6)
    compare(torch.linalg.solve, square, torch.randn(2, 6, 3))
    for function in (torch.linalg.inv, torch.linalg.det, torch.linalg.svdvals, torch.linalg.matrix_exp):
        compare(function, square / 4)
    compare(lambda a: [torch.linalg.cholesky(a @ a.mT), torch.linalg.eigvalsh(a + a.mT)], square)
    compare(lambda a: torch.linalg.qr(a).R.abs(), square)


@checks.add
def convolutions() -> None:
    layers = [
        (nn.Conv1d(4, 6, 3, stride=2), (2, 4, 11)),
        (nn.Conv2d(4, 6, 3, padding=2, dilation=2, groups=2), (2, 4, 9, 8)),
        (nn.ConvTranspose2d(4, 6, 3, stride=2, output_padding=1), (2, 4, 5, 6)),
        (nn.Conv3d(2, 3, 2), (2, 2, 4, 5, 6)),
    ]
    for layer, shape in layers:
        compare(layer, torch.randn(shape))
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, deterministic=True):
        depthwise = nn.Conv2d(8, 8, 3, groups=8).to(memory_format=torch.channels_last)
        images = torch.randn(2, 8, 7, 7).to(memory_format=torch.channels_last)
        compare(depthwise, images, dtype=torch.float16)


@checks.add
def fused_convolution() -> None:
    x, w, z, bias = torch.randn(2, 4, 8, 8), torch.randn(6, 4, 3, 3), torch.randn(2, 6, 6, 6), torch.randn(6)
    got = torch.cudnn_convolution_add_relu(
        x.cuda(), w.cuda(), z.cuda(), 0.5, bias.cuda(), (1, 1), (0, 0), (1, 1), 1
    )
    assert_close(got, (functional.conv2d(x, w, bias) + 0.5 * z).relu())
    got.fill_(torch.nan)
    del got  # the next result gets this memory
    got = torch.cudnn_convolution_relu(x.cuda(), w.cuda(), bias.cuda(), (1, 1), (0, 0), (1, 1), 1)
    assert_close(got, functional.conv2d(x, w, bias).relu())


class OnPacked(nn.Module):  # type: ignore[misc]
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: torch.Tensor) -> Any:
        outputs, states = self.network(nn.utils.rnn.pack_padded_sequence(x, [2, 5, 3], enforce_sorted=False))
        return outputs.data, states


@checks.add
def recurrent_networks() -> None:
    x = torch.randn(5, 3, 4)
    compare(nn.LSTM(4, 6, 2, bidirectional=True, proj_size=3), x)
    compare(OnPacked(nn.GRU(4, 6, 2, bidirectional=True)), x)
    compare(nn.RNN(4, 6, batch_first=True, bias=False), x)
    compare(nn.LSTM(4, 8), x, dtype=torch.float16)
    dropping = nn.LSTM(4, 6, 2, dropout=0.5).cuda()
    assert dropping(x.cuda())[0].tolist() != dropping(x.cuda())[0].tolist()


@checks.add
def ctc_and_grid_sampling() -> None:
    """With these arguments, PyTorch gives both to cuDNN."""
    labels = torch.tensor([1, 2, 2, 3, 1], dtype=torch.int32)
    compare(lambda x: functional.ctc_loss(x.log_softmax(-1), labels, (9, 9), (3, 2)), torch.randn(9, 2, 4))
    images, grid = torch.randn(2, 3, 5, 6), torch.randn(2, 4, 3, 2)
    compare(lambda *inputs: functional.grid_sample(*inputs, align_corners=True), images, grid)


@checks.add
def random_numbers() -> None:
    """The devices draw different numbers, so their distributions are compared."""
    count = 100_000
    draws: list[Callable[[torch.Tensor], torch.Tensor]] = [
        torch.rand_like,
        torch.randn_like,
        lambda ones: ones.exponential_(2),
        lambda ones: functional.dropout(ones, 0.3),
        lambda ones: torch.bernoulli(0.8 * ones),
        lambda ones: torch.poisson(3 * ones),
        lambda ones: torch.multinomial(ones[:5].cumsum(0), count, replacement=True),
        lambda ones: torch.randperm(count, device=ones.device).diff(),
    ]
    for draw in draws:
        ours, theirs = (draw(torch.ones(count, device=device)).cpu().double() for device in ("cuda", "cpu"))
        # Kolmogorov and Smirnov's distance, which chance keeps under 0.01.
        below = [torch.searchsorted(each.sort().values, theirs, right=True) for each in (ours, theirs)]
        assert (below[0] - below[1]).abs().max() < 0.01 * count


@checks.add
def profiler() -> None:
    """CUPTI is missing, so it sees only the host's side."""
    with torch.profiler.profile() as profile:
        torch.ones(4, device="cuda").add(1).cpu()
    assert "aten::add" in {event.key for event in profile.key_averages()}


@checks.add
def distilgpt2() -> None:
    import transformers

    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    texts = []
    for device in ("cpu", "cuda"):
        prompt = tokenizer("The wall between the two gardens was", return_tensors="pt").to(device)
        settings = {"do_sample": False, "max_new_tokens": 40, "pad_token_id": tokenizer.eos_token_id}
        texts.append(tokenizer.decode(model.to(device).generate(**prompt, **settings)[0].tolist()))
    assert texts[0] == texts[1], texts


@checks.add
def resnet18() -> None:
    import timm

    from benchmarks.tensorrt.resnet import MODEL, make_images

    model, images = timm.create_model(MODEL, pretrained=True).eval(), make_images(5)
    with torch.no_grad():
        wanted, got = model(images), model.cuda()(images.cuda())
    assert got.topk(5).indices.tolist() == wanted.topk(5).indices.tolist()
    assert_close(got, wanted)


if __name__ == "__main__":
    torch.manual_seed(0)
    sys.exit(checks.main())
