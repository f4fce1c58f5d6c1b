import json
import os

import pytest
import torch
from accelerate.state import AcceleratorState
from hypothesis import settings
from tiny import LABELS, make_rows, make_text, write_csv
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoTokenizer, RobertaConfig, RobertaForMaskedLM, RobertaTokenizer

from modeling_mod import Detector, RobertaMoDTokenizer
from modeling_mod.training.run import train
from modeling_mod.training.settings import load_settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "GRADIO_ANALYTICS_ENABLED": "False"}
# Tiny models gain nothing from more, and child processes then round as this one does.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _free_choice_of_precision():
    """Accelerate holds a process to the precision of its first run."""
    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    """A three-layer RoBERTa with a vocabulary of its own, saved as the real one is."""
    folder = tmp_path_factory.mktemp("base")
    pieces = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator([row["text"] for row in make_rows()], 700, show_progress=False, special_tokens=specials)
    merges = [tuple(pair) for pair in json.loads(pieces.to_str())["model"]["merges"]]
    RobertaTokenizer(vocab=pieces.get_vocab(), merges=merges).save_pretrained(folder)
    torch.manual_seed(0)
    config = RobertaConfig(
        vocab_size=pieces.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=48,
        max_position_embeddings=130,
        type_vocab_size=1,
        initializer_range=0.1,
    )
    RobertaForMaskedLM(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tokenizer(base):
    return RobertaMoDTokenizer.from_tokenizer(AutoTokenizer.from_pretrained(base), 128)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("corpus") / "corpus.csv", make_rows())


@pytest.fixture
def make_settings(base, corpus, tmp_path):
    def make(**overrides):
        values = {"data": corpus, "output": str(tmp_path / "out"), "base_model": base, "expert_column": "domain"}
        return load_settings(None, values | {"max_steps": 3, "precision": "fp32", "audit": False} | overrides)

    return make


@pytest.fixture(scope="session")
def trained(base, tmp_path_factory):
    """The folder of a tiny mixture that has learnt the made-up corpus, calibrated on 400 human texts."""
    folder = tmp_path_factory.mktemp("trained")
    values = {"data": write_csv(folder / "corpus.csv", make_rows(200)), "output": str(folder / "model")}
    values |= {"base_model": base, "expert_column": "domain", "learning_rate": 0.01, "precision": "fp32"}
    train(load_settings(None, values | {"warmup.steps": 120, "experts.steps": 10, "joint.steps": 20}))
    detector = Detector.from_pretrained(values["output"], precision="fp32")
    detector.calibrate(make_text(LABELS[0], seed=1000 + n) for n in range(400))
    detector.save_pretrained(folder / "calibrated")
    return folder / "calibrated"


@pytest.fixture(scope="session")
def detector(trained):
    return Detector.from_pretrained(trained, precision="fp32")
