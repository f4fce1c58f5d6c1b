"""Linear layers in 8-bit integers, for x86 processors that have no bf16."""

from collections.abc import Callable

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

    def __init__(self, linear: nn.Linear, sample: torch.Tensor) -> None:
        super().__init__()
        center, spread = sample.mean(dim=0), sample.std(dim=0)
        width = (spread + spread.mean()).sqrt().clamp(min=1e-6)
        weight = linear.weight * width
        self.gain, self.shift = 1 / width, -center / width
        self.bias = linear.bias + linear.weight @ center
        self.steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _WEIGHT_LEVELS
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.steps[:, None]).round().to(torch.int8), None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        rows = torch.addcmul(self.shift, hidden.flatten(end_dim=-2), self.gain)
        step = torch.maximum(rows.amax(dim=1), -rows.amin(dim=1)).clamp_(min=1e-12).unsqueeze(1) / _INPUT_LEVELS
        # The cast rounds down, so the half makes it round to the nearest.
        levels = rows.div_(step).add_(_INPUT_LEVELS + 0.5).to(torch.uint8)
        inputs, weights = (levels, 1.0, _INPUT_LEVELS), (self.packed, self.steps, self.zero_points)
        product = torch.ops.onednn.qlinear_pointwise(*inputs, *weights, None, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self.bias, product, step, out=product).view(*hidden.shape[:-1], -1)


@torch.no_grad()
def quantize(layers: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace every linear layer. `run_sample` must pass a typical text through all of them."""
    linears = {module: path for path, module in layers.named_modules() if isinstance(module, nn.Linear)}
    samples: dict[nn.Module, torch.Tensor] = {}
    for linear in linears:
        linear.register_forward_pre_hook(lambda module, inputs: samples.update({module: inputs[0][0]}))
    run_sample()
    for linear, path in linears.items():
        layers.set_submodule(path, Int8Linear(linear, samples[linear]))
