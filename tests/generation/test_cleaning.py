"""A model wrote these texts."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_mod.generation.cleaning import clean, shorten, without_reasoning
from modeling_mod.generation.requests import Reply
from modeling_mod.generation.screening import reply_fault

FIRST, SECOND = (
    'The council met on Tuesday and agreed to act. "We can\'t wait," said one member.',
    "Work starts in May.",
)
BODY = f"{FIRST}\n\n{SECOND}"


@pytest.mark.parametrize(
    "form",
    [
        f"Here is the polished version:\n\n{BODY}",
        f"Sure! Here\u2019s a paraphrase of the article: {BODY}",
        f"Certainly!\n\nBelow is the English translation.\n\n---\n\n{BODY}\n\n---\n\nLet me know if you need more.",
        f'Here is an article on "Why? Because." in 3 sentences:\n{FIRST}\n{SECOND}',
        f"Translation:\n{BODY}\n\n(Note: I kept the original meaning.)",
        f"<think>\nThey want a text.\n</think>\n\n**A Bridge at Last**\n\n{FIRST}\n\n## Next steps\n{SECOND}",
        f"Title: A bridge at last?\n\n{BODY}\n\nWord count: 19",
        f"A Bridge at Last\r\n{textwrap.fill(FIRST, 30)}\r\n{SECOND}",
        BODY.replace('"We', "\u201c*We*").replace(',"', ",\u201d").replace(" ", "  "),
    ],
)
def test_only_the_wording_is_left(form):
    assert clean(without_reasoning(form))[1] == BODY


@pytest.mark.parametrize(
    "text",
    [
        "Here is where the river bends. We stopped.",
        "Of course, nobody believed her. Why would they?",
        "The story of the bridge is long: it fell twice.",
        f"{BODY}\n\nNote that the road stays open.",
    ],
)
def test_a_writers_own_words_stay(text):
    assert clean(text) == ("", text)


def test_a_first_line_is_the_title():
    assert clean(f"# A Bridge at Last\n{BODY}") == ("A Bridge at Last", BODY)


def test_a_narrators_apology_is_no_refusal():
    assert reply_fault(Reply("I'm sorry I was late. I can't help it."), BODY) is None
    assert reply_fault(Reply("As an AI, I have no opinions."), BODY) == "refusal"


@given(st.text(), st.integers(1, 30))
def test_any_text_is_cleaned_and_shortened_to_a_start_of_itself(text, words):
    cleaned = clean(text)[1]
    kept = shorten(cleaned, words).split()
    assert kept == cleaned.split()[: len(kept)]
    assert len(kept) <= 2 * words
