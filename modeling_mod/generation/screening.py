"""Why a reply cannot stand for its class."""

import re

from ..detection.abstention import language_probability, reason_to_abstain
from ..evaluation.duplicates import shingles
from .cleaning import normalize
from .requests import Reply

_MOST_COPIED = 0.9
_SHORTEST_REWRITE = 0.4
_FEWEST_SHARED_STEMS = 0.15
# Related languages take much of the rest.
_MIN_LANGUAGE_PROBABILITY = 0.1
_REFUSAL = re.compile(
    r"(?:(?:i'm|i am) (?:really |so |very )?sorry|sorry|i apologi[sz]e|unfortunately)?,? ?(?:but )?"
    r"(?:as an? (?:ai|language model|large language)|i(?: can ?not| can't| won't| will not| must decline|(?:'m| am) "
    r"(?:unable|not able) to) (?:to )?(?:help (?:with|you)|assist|fulfil|comply|provide|write|create|generate|produce|"
    r"paraphrase|translate|rewrite|complete|do that))"
    r"|(?:i'm|i am) sorry\b.{0,200}\b(?:ai|assistant|chatbot|language model|(?:your|that|this) request)\b",
    re.IGNORECASE,
)


def reply_fault(reply: Reply, original: str) -> str | None:
    """What any reply can fail by. An author's own "I can't write ..." is no refusal."""
    text = normalize(reply.text)
    if reply.finish == "refused" or (_REFUSAL.match(text) and not _REFUSAL.match(original)):
        return "refusal"
    if reply.finish != "stop":
        return reply.finish
    return None if text else "empty"


def translation_fault(text: str, language: str) -> str | None:
    """Of the way out."""
    is_right = language_probability(text, language) >= _MIN_LANGUAGE_PROBABILITY and not is_english(text)
    return None if is_right else "wrong_language"


def is_english(text: str) -> bool:
    return language_probability(text, "en") > 0.5


def text_fault(text: str) -> str | None:
    """Of a text of any class: what `detect` would give no verdict on."""
    reason = reason_to_abstain(text, normalize(text))
    return "wrong_language" if reason == "not_english" else reason


def version_fault(text: str, original: str, is_rewrite: bool) -> str | None:
    if fault := text_fault(text):
        return fault
    own = shingles(text)
    if len(own & shingles(original)) >= _MOST_COPIED * len(own):
        return "copy"
    if not is_rewrite:
        return None
    if len(text.split()) < _SHORTEST_REWRITE * len(original.split()):
        return "abridged"
    return "unrelated" if len(_stems(text) & _stems(original)) < _FEWEST_SHARED_STEMS * len(_stems(original)) else None


def _stems(text: str) -> set[str]:
    """The first letters of the longer words, which carry the subject."""
    return set(re.findall(r"\b[a-z]{5}", text.lower()))
