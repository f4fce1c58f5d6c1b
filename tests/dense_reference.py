"""Eq. 1-2 written out in plain tensor operations: every expert reads every text, one text at a time, unpadded."""

import torch
from torch.nn import functional


def dense_logits(model, input_ids, attention_mask):
    config = model.config
    tensors = dict(model.named_parameters(remove_duplicate=False)) | dict(model.named_buffers())

    def linear(x, name):
        if f"{name}.weight" in tensors:
            return x @ tensors[f"{name}.weight"].T + tensors[f"{name}.bias"]
        update = tensors[f"{name}.lora_B.default.weight"] @ tensors[f"{name}.lora_A.default.weight"]
        return linear(x, f"{name}.base_layer") + config.lora_alpha / config.lora_rank * x @ update.T

    def norm(x, name):
        x = (x - x.mean(-1, keepdim=True)) / (x.var(-1, correction=0, keepdim=True) + config.layer_norm_eps).sqrt()
        return x * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"]

    def embed(ids, stack):
        name = f"{stack}.embeddings"
        x = tensors[f"{name}.word_embeddings.weight"][ids] + tensors[f"{name}.token_type_embeddings.weight"][0]
        return norm(x + tensors[f"{name}.position_embeddings.weight"][2 : 2 + len(ids)], name)

    def layers(x, stack, numbers, neurons):
        for number, name in ((number, f"{stack}.layer.{number}") for number in numbers):
            query, key, value = (
                linear(x, f"{name}.attention.self.{part}").view(len(x), config.num_attention_heads, -1).transpose(0, 1)
                for part in ("query", "key", "value")
            )
            attended = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1) @ value
            attended = linear(attended.transpose(0, 1).flatten(1), f"{name}.attention.output.dense")
            x = norm(x + attended, f"{name}.attention.output")
            wide = functional.gelu(linear(x, f"{name}.intermediate.dense"))
            neurons = [*neurons, wide]
            if config.head != "activations" or number < config.num_hidden_layers - 1:
                x = norm(x + linear(wide, f"{name}.output.dense"), f"{name}.output")
        return x, neurons

    def standardized(x, name):
        return linear((x.mean(0) - tensors[f"{name}.center"]) / tensors[f"{name}.scale"], name)

    def expert(m, ids, shared, neurons):
        x = shared if config.share_embeddings else embed(ids, f"roberta.experts.{m}")
        x, neurons = layers(
            x, f"roberta.experts.{m}", range(config.num_shared_layers, config.num_hidden_layers), neurons
        )
        if config.head != "roberta":
            return standardized(x if config.head == "mean" else torch.cat(neurons, dim=1), f"heads.{m}")
        return linear(linear(x[0], f"heads.{m}.dense").tanh(), f"heads.{m}.out_proj")

    rows = []
    for padded, mask in zip(input_ids, attention_mask, strict=True):
        ids = padded[mask.bool()]
        shared, neurons = layers(embed(ids, "roberta.shared"), "roberta.shared", range(config.num_shared_layers), [])
        outputs = torch.stack([expert(m, ids, shared, neurons) for m in range(config.num_experts)])
        gate = standardized(shared, "roberta.gate").exp()
        gate = gate / gate.sum()
        chosen = gate >= gate.sort(descending=True).values[config.num_experts_per_text - 1]
        rows.append(outputs.mean(0) if config.routing == "average" else (gate * chosen) @ outputs)
    return torch.stack(rows)
