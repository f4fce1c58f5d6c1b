"""Running the model in training without gradients, with the rows spread over the processes."""

from collections.abc import Sequence

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import nn

from ..runtimes.batching import batches_by_length
from ..runtimes.encoding import TextEncoder
from ..runtimes.pytorch import model_inputs


@torch.no_grad()
def collect(
    accelerator: Accelerator,
    model: nn.Module,
    encoder: TextEncoder,
    tokens: Sequence[Sequence[int]],
    expert_ids: torch.Tensor | None,
    fields: Sequence[str],
) -> list[torch.Tensor]:
    """Those fields of the model's output, for all rows in order, on every process."""
    model.eval()
    batches = batches_by_length(tokens, accelerator.device.type)
    results = []
    for rows in batches[accelerator.process_index :: accelerator.num_processes]:
        inputs = model_inputs(encoder, [tokens[row] for row in rows], accelerator.device)
        with accelerator.autocast():
            output = model(**inputs, expert_ids=None if expert_ids is None else expert_ids[rows].to(accelerator.device))
        results.append((torch.tensor(rows), *(output[field].cpu() for field in fields)))
    order, *values = map(torch.cat, zip(*gather_object(results), strict=True))
    return [value[order.argsort()] for value in values]
