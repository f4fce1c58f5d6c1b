"""Where English sentences start."""

import re

_ABBREVIATIONS = ("Dr", "Fig", "Gen", "Gov", "Mr", "Mrs", "Ms", "No", "Prof", "Rep", "Sen", "St", "al", "vs", "[A-Z]")
_NO_ABBREVIATION = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS)
_END = re.compile(rf"""[.!?]{_NO_ABBREVIATION}["')\]\u201d\u2019]{{0,3}}(?=\s++["'(\[\u201c\u2018]{{0,3}}[^\Wa-z])""")


def sentence_breaks(text: str) -> list[int]:
    """The offsets at which one sentence ends and the white space before the next begins."""
    return [match.end() for match in _END.finditer(text)]


def split_sentences(text: str) -> list[str]:
    """Joined, they are the text."""
    breaks = sentence_breaks(text)
    return [text[start:end] for start, end in zip([0, *breaks], [*breaks, len(text)], strict=True)]
