"""A sample of a corpus as an untrained base reads it, so that ideas can be tried in seconds."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from transformers import AutoTokenizer

from modeling_mod import RobertaMoDForSequenceClassification
from modeling_mod.hybrid.features import Features
from modeling_mod.runtimes.batching import batches_by_length
from modeling_mod.runtimes.pytorch import PyTorchScorer, model_inputs
from modeling_mod.tokenization_roberta_mod import RobertaMoDTokenizer

BASE, LAYERS, TOKENS, COMPONENTS = "distilbert/distilroberta-base", 4, 128, 1024

_TEXTS_IN_A_FILE = 500


def spread_sample(corpus: pd.DataFrame, count: int) -> pd.DataFrame:
    """Small sources are kept in greater part. `stands_for` is how many of the corpus's rows a row replaces."""
    sizes = corpus.groupby(["source", "label"])["text"].transform("size")
    # One number a document, so that its versions tend to come together.
    documents, names = pd.factorize(corpus["group"])
    ranks = np.random.default_rng(0).random(len(names))[documents] * sizes**0.5
    rows = corpus.loc[ranks.nsmallest(count).index.sort_values()]
    kept = rows.groupby(["source", "label"])["text"].transform("size")
    return rows.assign(stands_for=sizes[rows.index] / kept).reset_index(drop=True)


def standardized(features: torch.Tensor) -> torch.Tensor:
    spread = features.std(dim=0)
    return (features - features.mean(dim=0)) / spread.clamp(min=0.1 * spread.median().item())


def read_features(texts: list[str], folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The main components of the neurons' mean activations; and the hybrid's stylometric and n-gram features."""
    folder.mkdir(parents=True, exist_ok=True)
    shape = {"head": "activations", "num_hidden_layers": LAYERS, "num_shared_layers": LAYERS, "num_experts": 1}
    tokenizer = RobertaMoDTokenizer.from_tokenizer(AutoTokenizer.from_pretrained(BASE))
    scorer = PyTorchScorer(RobertaMoDForSequenceClassification.from_base(BASE, **shape), tokenizer)
    tokens = [own.ids[: scorer.encoder.text_tokens(TOKENS)] for own in scorer.encoder.encode(texts)]
    if not (whole := folder / "components.npy").exists():
        parts = []
        for start in range(0, len(tokens), _TEXTS_IN_A_FILE):
            if not (path := folder / f"{start}.npy").exists():
                np.save(path, _activations(scorer, tokens[start : start + _TEXTS_IN_A_FILE]))
            parts.append(torch.from_numpy(np.load(path)))
        torch.manual_seed(0)
        directions, sizes, _ = torch.svd_lowrank(standardized(torch.cat(parts)), COMPONENTS, niter=1)
        np.save(whole, (directions * sizes).numpy())
    read = scorer.encoder.decode(tokens)
    counts = np.hstack([Features.fit(kind, read)(read) for kind in ("stylometric", "ngrams")])
    return torch.from_numpy(np.load(whole)), standardized(torch.from_numpy(counts).float())


@torch.inference_mode()
def _activations(scorer: PyTorchScorer, tokens: list[list[int]]) -> np.ndarray:
    means = np.zeros((len(tokens), scorer.model.config.head_features), np.float32)
    for rows in batches_by_length(tokens, scorer.device.type):
        inputs = model_inputs(scorer.encoder, [tokens[row] for row in rows], scorer.device)
        means[rows] = scorer.model.roberta(**inputs).expert_features[:, 0].cpu().numpy()
    return means
