import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_mod.data.texts import decode
from modeling_mod.evaluation.attacks import attack

# Written by a model.
TEXT = "It\u2019s a na\u00efve caf\u00e9 \u2014 and \u201cthe best\u201d at \u00a35, said the page with charset=koi8-r."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("repeats", [1, 500])
def test_the_encodings_that_english_is_saved_in(encoding, repeats):
    assert decode((TEXT * repeats).encode(encoding), "file") == TEXT * repeats


@pytest.mark.parametrize(
    "text", [attack("zero_width", TEXT), attack("look_alikes", TEXT), "Hi \U0001f469\u200d\U0001f52c"]
)
def test_odd_looking_utf8_is_still_utf8(text):
    assert decode(text.encode(), "file") == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_any_utf8_comes_back_as_it_was(text):
    assert decode(text.encode(), "file") == text
