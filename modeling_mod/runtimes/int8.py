"""Linear layers in 8-bit integers, for x86 processors that have no bf16."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

# Without VNNI, pairs of products are summed in 16 bits, which holds 8 bits times 7.
_INPUT_LEVELS, _WEIGHT_LEVELS = 127, 63

# Written by a model, in several registers, to show each layer the usual size of its inputs.
SAMPLE = (
    'When the council met on Tuesday, it agreed to repair the old bridge before winter. "We can\'t wait another year," '
    "said the baker, 54, whose shop is nearby. Engineers measured the load on each beam and found that corrosion had "
    "reduced its strength by about 30% since 2015; however, the results varied widely. I walked across it last night, "
    "and honestly it felt fine to me! The food at the corner cafe was great, too. She turned, smiled, and asked "
    "whether we would ever come back. In conclusion, public works depend on trust, money and patience."
)


class Int8Linear(nn.Module):
    """Each token is scaled by its own largest value, so the other texts of a batch set no scale for it.

    RoBERTa has a few channels far larger than the rest, which would take all the levels. So inputs are first centred
    and evened out, by what the layer saw of a sample, and the weights and bias take up the difference.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, sample: torch.Tensor) -> None:
        super().__init__()
        center, spread = sample.mean(dim=0), sample.std(dim=0)
        width = (spread + spread.mean()).sqrt().clamp(min=1e-6)
        self.gain, self.shift = 1 / width, -center / width
        self.bias = bias + weight @ center
        self.product = _Product(weight * width)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        rows = torch.addcmul(self.shift, hidden.flatten(end_dim=-2), self.gain)
        return self.product(rows, self.bias).view(*hidden.shape[:-1], -1)


class _Product:
    """`rows @ weight.T + bias`. It overwrites the rows."""

    def __init__(self, weight: torch.Tensor) -> None:
        self.steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _WEIGHT_LEVELS
        levels = (weight / self.steps[:, None]).round().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, rows: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        step = torch.maximum(rows.amax(dim=1), -rows.amin(dim=1)).clamp_(min=1e-20).unsqueeze(1) / _INPUT_LEVELS
        # The cast rounds down, so the half makes it round to the nearest.
        levels = torch.addcdiv(rows.new_tensor(_INPUT_LEVELS + 0.5), rows, step, out=rows).to(torch.uint8)
        product = self.multiply(levels)
        return torch.addcmul(bias, product, step, out=product)

    def multiply(self, levels: torch.Tensor) -> torch.Tensor:
        inputs, weights = (levels, 1.0, _INPUT_LEVELS), (self.packed, self.steps, self.zero_points)
        return torch.ops.onednn.qlinear_pointwise(*inputs, *weights, None, 1.0, 0, torch.float32, "none", [], "")


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, hidden: torch.Tensor, forward: Int8Linear, backward: _Product) -> torch.Tensor:
        context.product = backward
        return forward.forward(hidden)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        rows = context.product(gradient.flatten(end_dim=-2).clone(), gradient.new_zeros(()))
        return rows.view(*gradient.shape[:-1], -1), None, None


@torch.no_grad()
def _sample_inputs(linears: list[nn.Linear], run_sample: Callable[[], object]) -> dict[nn.Module, torch.Tensor]:
    samples: dict[nn.Module, torch.Tensor] = {}
    with contextlib.ExitStack() as hooks:
        for linear in linears:
            hooks.enter_context(linear.register_forward_pre_hook(lambda own, args: samples.update({own: args[0][0]})))
        run_sample()
    return samples


@torch.no_grad()
def quantize(layers: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace every linear layer. `run_sample` must pass a typical text through all of them."""
    paths = {module: path for path, module in layers.named_modules() if isinstance(module, nn.Linear)}
    samples = _sample_inputs(list(paths), run_sample)
    for linear, path in paths.items():
        layers.set_submodule(path, Int8Linear(linear.weight, linear.bias, samples[linear]))


@contextlib.contextmanager
def frozen_in_int8(linears: list[nn.Linear], run_sample: Callable[[], object]) -> Iterator[None]:
    """For training adapters: within the block, these frozen layers work in int8, forwards and backwards."""
    samples = _sample_inputs(linears, run_sample)
    for linear in linears:
        weight = linear.weight.detach()
        both = Int8Linear(weight, linear.bias.detach(), samples[linear]), _Product(weight.T)
        vars(linear)["forward"] = lambda hidden, both=both: _FrozenProduct.apply(hidden, *both)
    try:
        yield
    finally:
        for linear in linears:
            del vars(linear)["forward"]
