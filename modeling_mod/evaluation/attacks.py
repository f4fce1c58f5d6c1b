"""The cheap ways to evade a detector, after RAID's list. A model wrote the word lists, which are short."""

import random
import re
from collections.abc import Callable

from ..tokenization_roberta_mod import SYMBOLS, look_alikes

Attack = Callable[[str, random.Random], str]

_CYRILLIC_OR_GREEK = re.compile(rf"(?!{SYMBOLS})[\u0391-\u052f]")
_TWINS = {latin: own for latin, twins in look_alikes().items() if (own := _CYRILLIC_OR_GREEK.findall(twins))}
_BRITISH = (
    "color:colour colors:colours favorite:favourite favor:favour honor:honour labor:labour neighbor:neighbour "
    "neighbors:neighbours neighborhood:neighbourhood behavior:behaviour flavor:flavour flavors:flavours humor:humour "
    "center:centre centers:centres theater:theatre fiber:fibre defense:defence offense:offence gray:grey "
    "traveled:travelled traveling:travelling canceled:cancelled modeling:modelling analyze:analyse analyzed:analysed "
    "program:programme catalog:catalogue toward:towards jewelry:jewellery skeptical:sceptical cozy:cosy"
)
_MISSPELT = (
    "because:becuase receive:recieve believe:beleive their:thier which:wich until:untill really:realy would:woud "
    "different:diffrent government:goverment environment:enviroment definitely:definately separate:seperate "
    "friend:freind people:poeple important:importent experience:experiance business:buisness necessary:neccessary "
    "beginning:begining through:throught where:wehre about:abotu with:wiht that:taht from:fomr the:teh and:adn"
)
_SYNONYMS = (
    "big:large small:little important:significant significant:notable show:demonstrate shows:demonstrates use:employ "
    "used:employed help:assist make:create many:numerous also:additionally however:nevertheless but:yet good:fine "
    "great:excellent very:really often:frequently begin:start buy:purchase need:require said:stated get:obtain "
    "various:different crucial:vital provide:offer ensure:guarantee people:individuals quickly:rapidly try:attempt"
)


def _replacing(pattern: str, share: float, change: Callable[[str, random.Random], str]) -> Attack:
    compiled = re.compile(pattern)
    return lambda text, dice: compiled.sub(lambda m: change(m[0], dice) if dice.random() < share else m[0], text)


def _swapping(pairs: str, share: float) -> Attack:
    table = dict(pair.split(":") for pair in pairs.split())
    table |= {word.capitalize(): other.capitalize() for word, other in table.items()}
    return _replacing(rf"\b(?:{'|'.join(table)})\b", share, lambda word, _: table[word])


def _british(text: str, dice: random.Random) -> str:
    return re.sub(r"(?<=[a-z]{3}[^aeiou\W])iz(?=(?:e[sdr]?|ing|ations?)\b)", "is", _british_words(text, dice))


_british_words = _swapping(_BRITISH, 1.0)

ATTACKS: dict[str, Attack] = {
    "look_alikes": _replacing(f"[{''.join(_TWINS)}]", 1.0, lambda letter, dice: dice.choice(_TWINS[letter])),
    "zero_width": _replacing(r"\S", 1.0, lambda character, _: character + "\u200b"),
    "extra_spaces": _replacing(" ", 0.2, lambda space, _: space * 2),
    "flipped_case": _replacing(r"\b[A-Za-z]", 0.05, lambda letter, _: letter.swapcase()),
    "inserted_paragraphs": _replacing(r"(?<=[.!?]) ", 0.5, lambda *_: "\n\n"),
    "dropped_articles": _replacing(r"\b(?:[Aa]n?|[Tt]he) ", 0.5, lambda *_: ""),
    "changed_digits": _replacing(r"[0-9]", 0.5, lambda digit, dice: str((int(digit) + dice.randint(1, 9)) % 10)),
    "british_spelling": _british,
    "misspellings": _swapping(_MISSPELT, 0.2),
    "synonyms": _swapping(_SYNONYMS, 0.5),
}
# The tokenizer's normaliser undoes the others.
WORD_ATTACKS = ("flipped_case", "dropped_articles", "changed_digits", "british_spelling", "misspellings", "synonyms")


def attack(name: str, text: str) -> str:
    """The same text is always attacked the same way."""
    return ATTACKS[name](text, random.Random(f"{name}{text}".encode(errors="replace")))
