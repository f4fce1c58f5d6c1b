"""Self-attention for scoring on a CPU."""

import torch
from torch import nn
from transformers.models.roberta.modeling_roberta import RobertaSelfAttention


class UnpaddedAttention(nn.Module):
    """One product makes the queries, keys and values, and each text then attends over its own length.

    Padding would change the order of sums. Rounding to int8 magnifies such differences from layer to layer, so without
    it a text's result is the same in any batch.
    """

    def __init__(self, stock: RobertaSelfAttention) -> None:
        super().__init__()
        parts, width = (stock.query, stock.key, stock.value), stock.all_head_size
        self.heads, self.joined = stock.num_attention_heads, nn.Linear(width, 3 * width, device="meta")
        state = {name: torch.cat([getattr(part, name) for part in parts]) for name in ("weight", "bias")}
        self.joined.load_state_dict(state, assign=True)

    def forward(
        self, hidden: torch.Tensor, attention_mask: torch.Tensor | None = None, **_: object
    ) -> tuple[torch.Tensor, None]:
        texts, tokens = hidden.shape[:2]
        lengths = [tokens] * texts if attention_mask is None else attention_mask[:, 0, 0].sum(dim=1).tolist()
        joined = self.joined(hidden).view(texts, tokens, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        output = torch.zeros_like(hidden)
        for row, length in enumerate(lengths):
            own = nn.functional.scaled_dot_product_attention(*joined[:, row : row + 1, :, :length])
            output[row, :length].view(length, self.heads, -1).copy_(own[0].transpose(0, 1))
        return output, None
