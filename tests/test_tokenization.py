import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

# Written by a model.
CLEAN = 'Cocoa is a crop. "It\'s easy," Pam says, and a well-kept TEXT box helps a lot.'
CYRILLIC = str.maketrans("aceopxyCPTEX", "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0421\u0420\u0422\u0415\u0425")
RUSSIAN = "Привет, а это кот и сор у моря. Его зовут Оскар."  # noqa: RUF001
FORMS = {
    "hard wraps": "\r\n".join(textwrap.wrap(CLEAN, 20)),
    "a wrap at a hyphen": CLEAN.replace("-", "-\r\n"),
    "a list": "- " + CLEAN.replace(" a crop. ", "\n- a crop.\n\u2022 ").replace(", and", ",\n\n  + and"),
    "quotes and links": "> > " + CLEAN.replace("crop", "[crop](https://example.org/a_b)") + "\n\n---\n```text\n```",
    "other scripts": CLEAN.translate(str.maketrans("oTEh", "\u0585\u13a2\u13ac\u0570")),
    "greek inside words": CLEAN.replace("says", "s\u03b1\u03b3s"),
    "spaces": " \t" + CLEAN.replace(" ", " \u00a0") + "\n\n",
    "curly quotes": CLEAN.replace('"It', "\u201cIt").replace('"', "\u201d").replace("'", "\u2019"),
    "markdown": "## " + CLEAN.replace("crop", "**crop**").replace("easy", "_easy_").replace("box", "`box`"),
    "invisible": "\ufeff" + "\u200b".join(CLEAN) + "\u00ad\U000e0041",
    "cyrillic": CLEAN.translate(CYRILLIC),
    "greek": CLEAN.translate(str.maketrans("oPTEXI", "\u03bf\u03a1\u03a4\u0395\u03a7\u0399")),
    "wide and joined": CLEAN.replace("Pam", "\uff30\uff41\uff4d").replace("-", "\u2011"),
}


@pytest.mark.parametrize("form", FORMS)
def test_how_a_text_was_typed_does_not_change_its_tokens(trained, base, form):
    saved = AutoTokenizer.from_pretrained(trained)
    assert FORMS[form] != CLEAN
    assert saved(FORMS[form]).input_ids == AutoTokenizer.from_pretrained(base)(CLEAN).input_ids


REAL = [RUSSIAN, "The word море means sea.", "snake_case #1 café", "\u03b1 and \u03c1", "TNF\u03b1 in K\u0131br\u0131s"]


@pytest.mark.parametrize(
    "text", [*REAL, "He left - at six [sic] (or so).", "x > 3", "A \u03bb\u03cc\u03b3\u03bf\u03c2"]
)
def test_real_words_are_left_alone(tokenizer, text):
    assert tokenizer.backend_tokenizer.normalizer.normalize_str(text) == text


def test_offsets_index_the_text_as_given(tokenizer):
    text = "\u200b**the**\r\n\r\n  drag\u043en"
    offsets = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True).offset_mapping
    assert text[slice(*offsets[-1])].strip() == "drag\u043en"


def test_typed_special_tokens_are_text(trained):
    saved = AutoTokenizer.from_pretrained(trained)
    assert not set(saved("a <pad> b </s> <mask>", add_special_tokens=False).input_ids) & set(saved.all_special_ids)


def test_only_tensors_are_truncated_unasked(tokenizer):
    text = "the " * 300
    assert len(tokenizer(text).input_ids) > 300
    assert tokenizer(text, return_tensors="pt").input_ids.shape == (1, 128)


@given(st.text())
def test_any_text_comes_out_on_one_line_with_single_spaces(tokenizer, text):
    normalized = tokenizer.backend_tokenizer.normalizer.normalize_str(text)
    assert normalized == " ".join(normalized.split())


@given(st.integers(8, 60))
def test_a_wrap_at_any_width_changes_nothing(tokenizer, width):
    text = f"He paused - it was late - and said so. {CLEAN}"
    normalize = tokenizer.backend_tokenizer.normalizer.normalize_str
    assert normalize(textwrap.fill(text, width, break_long_words=False)) == text
