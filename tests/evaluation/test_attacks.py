import pytest

from modeling_mod.evaluation.attacks import ATTACKS, attack

# Written by a model.
TEXT = (
    "The people at the center realized that many of the 1200 big boxes were gray. They said a prize would help. " * 12
)


@pytest.mark.parametrize("name", ATTACKS)
def test_each_attack_changes_the_text_the_same_way_every_time(name):
    assert attack(name, TEXT) == attack(name, TEXT) != TEXT
    assert attack(name, "") == ""


@pytest.mark.parametrize("name", ["look_alikes", "zero_width", "extra_spaces", "inserted_paragraphs"])
def test_the_normalizer_undoes_those_that_change_no_word(tokenizer, name):
    assert tokenizer(attack(name, TEXT)).input_ids == tokenizer(TEXT).input_ids


def test_british_spelling():
    assert attack("british_spelling", "Colors realized; a prize, resized.") == "Colours realised; a prize, resized."
