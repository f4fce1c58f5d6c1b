"""One treatment for the texts of every class, so that nothing but their wording tells the label."""

import functools
import itertools
import re

from ..data.sentences import split_sentences
from ..tokenization_roberta_mod import build_normalizer

_LONGEST_TITLE = 16
_REASONING = re.compile(r"\A.*</think>", re.DOTALL)
_HEADING = re.compile(r"^[ \t]*(?:#{1,6}[ \t].*|\*\*[^*\n]{1,120}\*\*:?[ \t]*)$", re.MULTILINE)
_ENDS_SENTENCE = r"""[.!?\u2026]["')\]\u201d\u2019]{0,3}"""
_TASK = r"(?:article|text|essay|passage|piece|story|version|paraphras\w+|translat\w+|rewrit\w+|rephras\w+|sentences)"
_PREAMBLE = re.compile(
    rf"(?:(?:sure|certainly|of course|okay|absolutely)[!,.] ?(?=here|below|i\b|$))?"
    rf"(?:(?:here(?:'s| is| are| you go)|below is|the following is|i(?:'d be (?:happy|glad) to| can help| have|'ve))"
    rf"\b[^.!?:]{{0,150}}\b{_TASK}\b(?:[^.!?:\"]|\"[^\"]{{0,200}}\"){{0,200}}(?::|[.!]$)"
    rf"|(?:the )?(?:(?:english|paraphrased|translated|rewritten) )?{_TASK}(?: in \w+)?(?: is)?:)? ?",
    re.IGNORECASE,
)
_POSTAMBLE = re.compile(
    rf"[(\[]?(?:(?:please )?let me know (?:if|how|whether)|i hope (?:this|that) (?:helps|meets|{_TASK})"
    rf"|would you like (?:me|a|an) |word count|note(?: that)?\b.{{0,200}}\b(?:original|{_TASK})\b)",
    re.IGNORECASE,
)

_normalizer = functools.cache(build_normalizer)


def normalize(text: str) -> str:
    return str(_normalizer().normalize_str(text.encode(errors="replace").decode()))


def without_reasoning(reply: str) -> str:
    return _REASONING.sub("", reply).strip()


def clean(text: str) -> tuple[str, str]:
    """Its title, if it starts with one, and its paragraphs, without Markdown, headings or remarks on the task."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
    # Without blank lines, a line's end is a paragraph's, unless it is a hard wrap.
    if not re.search(r"\n\s*\n", text):
        text = re.sub(rf"({_ENDS_SENTENCE}|:|\A.{{1,50}}(?=\n[A-Z]))[ \t]*\n", "\\1\n\n", text)
    parts = re.split(r"\n\s*\n", _HEADING.sub("\n\\g<0>\n", text))
    paragraphs = [(plain, bool(_HEADING.fullmatch(part.strip()))) for part in parts if (plain := normalize(part))]
    title, kept = "", list[str]()
    for number, (plain, is_heading) in enumerate(paragraphs, start=1):
        if not kept:
            plain = _PREAMBLE.sub("", plain, count=1)
            is_heading |= plain.startswith("Title: ") or (number < len(paragraphs) and _is_title(plain))
            title = title or re.sub(r"^Title: ", "", plain * is_heading)
        if plain and not is_heading:
            kept.append(plain)
    while len(kept) > 1 and _POSTAMBLE.match(kept[-1]):
        kept.pop()
    return title, re.sub(r'\A"([^"]*)"\Z', r"\1", "\n\n".join(kept))


def _is_title(paragraph: str) -> bool:
    return len(paragraph.split()) <= _LONGEST_TITLE and not re.search(rf"{_ENDS_SENTENCE}$", paragraph)


def shorten(text: str, words: int) -> str:
    """Whole sentences, as near to that many words as they come."""
    sentences = split_sentences(text)
    totals = list(itertools.accumulate(len(sentence.split()) for sentence in sentences))
    last = min(range(len(totals)), key=lambda index: abs(totals[index] - words))
    # Writing without sentence marks has nowhere better to end.
    return " ".join(text.split()[:words]) if totals[last] > 2 * words else "".join(sentences[: last + 1])


def from_second_paragraph(text: str) -> str:
    return text.partition("\n\n")[2]
