from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from tiny import make_rows

from modeling_mod import InputError
from modeling_mod.evaluation.attacks import ATTACKS, WORD_ATTACKS, attack
from modeling_mod.runtimes.encoding import TextEncoder
from modeling_mod.training.batches import crop_rows
from modeling_mod.training.dataset import prepare_data
from modeling_mod.training.session import with_batches_for
from modeling_mod.training.state import Progress, State


def test_row_weights_set_how_often_rows_come_up_and_keep_scarce_ones_for_training(make_settings):
    data = prepare_data(make_settings(row_weights={"domain": {"Story": 3}}))
    assert data.weights.tolist() == [3 if domain == "story" else 1 for domain in data.train.columns["domain"]]
    assert data.calibration_texts
    assert not any(word in text for text in data.calibration_texts for word in ("dragon", "castle"))
    with pytest.raises(InputError, match="names the domain 'poem'"):
        prepare_data(make_settings(row_weights={"domain": {"poem": 3}}))


def test_a_neutralized_column_and_length_hold_the_classes_equally(make_settings, tmp_path):
    rows, random = pd.DataFrame(make_rows(600)), np.random.default_rng(0)
    leaning = np.where(rows["label"] == "generated", 0.8, 0.4)
    rows["source"] = np.where(random.random(len(rows)) < leaning, "blog", "wire")
    words = np.where(random.random(len(rows)) < leaning, 150, 50)
    rows["text"] = [" ".join((text.split() * n)[:n]) for text, n in zip(rows["text"], words, strict=True)]
    rows.to_parquet(path := tmp_path / "lopsided.parquet")

    def largest_shares(neutralize):
        data = prepare_data(make_settings(data=str(path), neutralize=neutralize))
        labels = data.train.labels
        weights = data.weights / np.bincount(labels, data.weights)[labels]
        partitions = (data.train.columns["source"], np.array([len(text.split()) for text in data.train.texts]))
        tables = (pd.crosstab(own, labels, weights, aggfunc="sum", normalize="index") for own in partitions)
        return [table.to_numpy().max() for table in tables]

    assert min(largest_shares([])) > 0.33
    assert largest_shares(["source", "length"]) == pytest.approx([0.25, 0.25], abs=0.005)
    with pytest.raises(InputError, match="genre"):
        largest_shares(["genre"])


def test_attacked_crops_come_up_and_never_stand_in_for_the_row_later(make_settings, tokenizer):
    encoder, random = TextEncoder(tokenizer, 128), np.random.default_rng(0)
    data = prepare_data(make_settings())
    rows = np.tile(np.arange(len(data.train)), 2)

    def share_changed(attack_share):
        crops = encoder.decode(crop_rows(rows, data, encoder, make_settings(attack_share=attack_share), random))
        return np.mean([crop not in text for crop, text in zip(crops, data.train.texts[rows], strict=True)])

    assert share_changed(1) > share_changed(0.3) > share_changed(0) == 0


def test_the_attacks_that_training_skips_change_no_token(tokenizer):
    text = "The people said that color is very important. They organized 12 big shows with a friend. " * 10
    changing = [name for name in ATTACKS if tokenizer(attack(name, text)).input_ids != tokenizer(text).input_ids]
    assert changing == list(WORD_ATTACKS)


def test_a_gpu_takes_large_batches_unless_the_user_or_an_unfinished_run_chose(make_settings, tmp_path):
    def chosen(device, rows, **overrides):
        machine = SimpleNamespace(device=torch.device(device), num_processes=1)
        settings = with_batches_for(machine, make_settings(**overrides), rows)
        return settings.batch_size, settings.gradient_accumulation

    assert [chosen("cuda", rows) for rows in (500, 20_000, 10**6)] == [(16, 1), (64, 1), (128, 1)]
    assert (chosen("cpu", 10**6), chosen("cuda", 10**6, batch_size=4)) == ((8, 2), (4, 2))
    (tmp_path / "out").mkdir()
    State(Progress(make_settings().identity())).save(tmp_path / "out")
    assert chosen("cuda", 10**6) == (8, 2)
