import json

import numpy as np
import pytest
import torch
from scipy.special import log_softmax, softmax
from tiny import make_text
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel

from modeling_mod import InputError
from modeling_mod.baselines.loading import load_scorer
from modeling_mod.cli.main import main


@pytest.fixture(scope="module")
def pair(base, tmp_path_factory):
    tokenizer, folders = AutoTokenizer.from_pretrained(base), []
    for seed in range(2):
        torch.manual_seed(seed)
        shape = {"n_positions": 64, "n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.5}
        folders.append(str(tmp_path_factory.mktemp("causal")))
        GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), **shape)).save_pretrained(folders[-1])
        tokenizer.save_pretrained(folders[-1])
    return folders


def test_the_ratio_is_the_papers(pair):
    text = make_text("human")
    ids = AutoTokenizer.from_pretrained(pair[0])(text, return_tensors="pt").input_ids
    with torch.no_grad():
        observer, performer = (AutoModelForCausalLM.from_pretrained(folder)(ids, labels=ids) for folder in pair)
    cross = -(softmax(observer.logits[0].numpy(), 1) * log_softmax(performer.logits[0].numpy(), 1)).sum(1).mean()
    ratio = float(performer.loss) / cross
    assert load_scorer(f"binoculars:{','.join(pair)}").score([text]).probabilities[0, 1] == pytest.approx(-ratio, 1e-5)
    for threshold, is_machine in ((ratio + 0.01, True), (ratio - 0.01, False)):
        scores = load_scorer(f"binoculars:{','.join(pair)},{threshold}").score([text, "", make_text("human", 500)])
        assert (scores.probabilities[0, 1] > 0.5) == is_machine
        assert np.isfinite(scores.probabilities).all()


def test_without_a_threshold_only_the_order_is_measured(pair, corpus, tmp_path):
    model = f"binoculars:{','.join(pair)}"
    assert main(["evaluate", "--data", corpus, "--per-class", "5", "--model", model, "--output", str(tmp_path)]) == 0
    figures = json.loads((tmp_path / "metrics.json").read_text())["models"][model]
    assert figures["accuracy"] is None
    assert 0 < figures["binary_auroc"] < 1


def test_two_tokenizers_or_one_model_are_refused(pair, tmp_path):
    other = AutoTokenizer.from_pretrained(pair[0])
    other.add_tokens(["<extra>"])
    other.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="one tokenizer"):
        load_scorer(f"binoculars:{pair[0]},{tmp_path}")
    with pytest.raises(InputError, match="OBSERVER,PERFORMER"):
        load_scorer(f"binoculars:{pair[0]}")
