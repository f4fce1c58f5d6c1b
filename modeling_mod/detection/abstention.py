"""Texts on which the model's probabilities mean nothing."""

import functools
import re

from py3langid.langid import MODEL_FILE, LanguageIdentifier

# The shortest texts that the bundled model was trained and calibrated on.
MIN_WORDS = 25

_MIN_DIFFERENT_WORDS = 12
_MIN_LETTERS_FOR_LANGUAGE = 60
_LANGUAGE_SAMPLE = 3000
_MIN_ENGLISH_PROBABILITY = 0.02
_MAX_CODE_SHARE = 0.15
_CODE_MARK = re.compile(r"[{}=_\[\]<>]|\w\(|[a-z]\.[a-z]{2}|\);")
_WORD = re.compile(r"[^\W\d_]+")


@functools.cache
def _language_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _is_english(text: str) -> bool:
    """Names, quotations and learners' spelling lower the odds of English, so only a clear case counts against it."""
    if len(text) > _LANGUAGE_SAMPLE:
        text = " ".join(text[start : start + _LANGUAGE_SAMPLE // 10] for start in range(0, len(text), len(text) // 10))
    return bool(dict(_language_identifier().rank(text))["en"] >= _MIN_ENGLISH_PROBABILITY)


def reason_to_abstain(normalized: str) -> str | None:
    """The status of a text that gets no verdict."""
    words = _WORD.findall(normalized.casefold())
    pieces = normalized.split()
    is_short = len(pieces) < MIN_WORDS
    if not words or (is_short and sum(map(len, words)) < _MIN_LETTERS_FOR_LANGUAGE):
        return "too_short"
    if not is_short and len(set(words)) < _MIN_DIFFERENT_WORDS:
        return "degenerate"
    if not is_short and sum(bool(_CODE_MARK.search(piece)) for piece in pieces) > _MAX_CODE_SHARE * len(pieces):
        return "code"
    # Before the count of words, because some scripts put no spaces between them.
    if not _is_english(normalized):
        return "not_english"
    return "too_short" if is_short else None
