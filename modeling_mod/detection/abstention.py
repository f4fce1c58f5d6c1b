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
_STATEMENT = re.compile(
    r"^[})\]]+[;,]?$|[{\[(]$|\);$|^[\w.\[\]]+ ?[-+*/|]?= ?\S|^[\w.]+\(.*\)$"
    r"|^(?:import|return|from \S+ import) [\w.]+;?$"
    r"|^(?:def|class|if|elif|for|while) .*[()=_\[].*:$|^(?:else:|try:|fi|done|esac)$|^#(?:include|define|if|endif|!)"
)
_MIN_STATEMENTS, _MAX_STATEMENT_SHARE, _LONGEST_CODE_LINE = 3, 0.3, 200
_WORD = re.compile(r"[^\W\d_]+")


@functools.cache
def _language_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_probability(text: str, language: str) -> float:
    if len(text) > _LANGUAGE_SAMPLE:
        text = " ".join(text[start : start + _LANGUAGE_SAMPLE // 10] for start in range(0, len(text), len(text) // 10))
    return float(dict(_language_identifier().rank(text))[language])


def _is_code(text: str, pieces: list[str]) -> bool:
    """By its symbols or, where comments outweigh them, by its lines. Wrapped prose has few lines like code's."""
    if sum(bool(_CODE_MARK.search(piece)) for piece in pieces) > _MAX_CODE_SHARE * len(pieces):
        return True
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    statements = sum(bool(_STATEMENT.search(line[:_LONGEST_CODE_LINE])) for line in lines)
    comments = sum(line.startswith(("#", "//", "/*", "* ", "--")) for line in lines)
    return statements >= max(_MIN_STATEMENTS, _MAX_STATEMENT_SHARE * (len(lines) - comments))


def reason_to_abstain(text: str, normalized: str) -> str | None:
    """The status of a text that gets no verdict."""
    words = _WORD.findall(normalized.casefold())
    pieces = normalized.split()
    is_short = len(pieces) < MIN_WORDS
    if not words or (is_short and sum(map(len, words)) < _MIN_LETTERS_FOR_LANGUAGE):
        return "too_short"
    if not is_short and len(set(words)) < _MIN_DIFFERENT_WORDS:
        return "degenerate"
    if not is_short and _is_code(text, pieces):
        return "code"
    # Before the count of words, because some scripts put no spaces between them.
    # Names, quotations and learners' spelling lower the odds of English, so only a clear case counts against it.
    if language_probability(normalized, "en") < _MIN_ENGLISH_PROBABILITY:
        return "not_english"
    if is_short:
        return "too_short"
    # Repeating a sentence does not make a text long enough.
    triples = set(zip(words, words[1:], words[2:], strict=False))
    return "degenerate" if len(triples) < min(MIN_WORDS, len(words) // 2) else None
