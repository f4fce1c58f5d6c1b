"""RoBERTa's tokenizer behind a normaliser. This file travels with a checkpoint."""

import copy
import functools
import importlib
import string
import unicodedata
from typing import Any, Self

from tokenizers import Regex, normalizers
from transformers import BatchEncoding, PreTrainedTokenizerFast

# Format characters (zero-width, soft hyphen, direction marks, tags), variation selectors, fillers, control codes.
INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]"

# Small Greek letters but omicron are also symbols, as in "TNF" + alpha, so they count only inside a word.
SYMBOLS = r"[\u03b1-\u03be\u03c0-\u03c9]"
# Below this are the letters of languages written in Latin script, such as the Turkish dotless i.
_FIRST_LOOK_ALIKE = "\u0250"

_ITEM = r"[ \t]{0,12}(?:[-+\u2022]|\d{1,2}[.)])[ \t]"
_MARKDOWN = (
    r"^[ \t]{0,3}(?:>[ \t]?)+",
    r"^[ \t]{0,3}#{1,6}(?=[ \t])|^[ \t]{0,3}(?:[-=]{3,}|```\w*)[ \t]*$",
    r"!?\[(?=[^\[\]]{0,300}\]\([^\s()]{1,2000}\))|\]\([^\s()]{1,2000}\)",
    # A dash that a hard wrap put first on its line is no bullet: it follows no break, end of a clause or other item.
    rf"^(?:\A|(?<=[\n.:!?*] {{0,3}}\n)|(?<=^{_ITEM}.{{0,200}}\n)|(?=.*\n{_ITEM}))[ \t]*[-+](?=[ \t])|\u2022",
    r"[*`]+|~~|(?<![\p{Alnum}_])_++|(?<!_)_++(?!\p{Alnum})",
)


@functools.cache
def look_alikes() -> dict[str, str]:
    """For a Latin letter, the letters that pass for it in Unicode's table of confusables."""
    # Only building a tokenizer needs it, and transformers would demand a plain import of everyone who loads one.
    confusables = importlib.import_module("confusable_homoglyphs.confusables").confusables_data
    table: dict[str, str] = {}
    for latin in string.ascii_letters:
        for twin in (entry["c"] for entry in confusables.get(latin, ())):
            is_letter = len(twin) == 1 and twin.isalpha() and twin >= _FIRST_LOOK_ALIKE
            if is_letter and unicodedata.is_normalized("NFKC", twin):
                # The table has one entry for the small l and the capital I.
                own = "I" if latin == "l" and twin.isupper() else latin
                table[own] = table.get(own, "") + twin
    return table


def disguised(letters: str) -> str:
    """A pattern for those look-alikes where they stand near Latin letters, in a word that is not really foreign."""
    twins = "".join(look_alikes().values())
    foreign = rf"[\p{{L}}&&\P{{Latin}}&&[^{twins}]]"
    other = r"[\p{L}&&[^A-Za-z]]{0,30}"
    between = rf"[\P{{L}}{twins}]{{0,30}}"
    return (
        rf"[{letters}](?!{other}{foreign})(?<!{foreign}{other})"
        rf"(?:(?<!{SYMBOLS})(?:(?={between}[A-Za-z])|(?<=[A-Za-z]{between}))|(?={other}[a-z])|(?<=[a-z]{other}))"
    )


def build_normalizer() -> normalizers.Normalizer:
    """Erase what tells how a text was typed, pasted or disguised, and not who wrote it."""

    def replace(pattern: str, replacement: str) -> normalizers.Normalizer:
        return normalizers.Replace(Regex(pattern), replacement)

    return normalizers.Sequence(
        [
            replace(INVISIBLE, ""),
            # Before NFKC, which splits an acute accent into a space and a combining mark.
            replace(r"[\u2018-\u201b\u2032\u2039\u203a\u02bc\u00b4]", "'"),
            normalizers.NFKC(),
            replace(r"[\u201c-\u201f\u00ab\u00bb]|(?<!`)``(?!`)|''", '"'),
            replace(r"[\u2010\u2011\u2212]", "-"),
            *(replace(disguised(letters), latin) for latin, letters in look_alikes().items()),
            replace(r"\r\n?", "\n"),
            *(replace(pattern, "") for pattern in _MARKDOWN),
            # A hard wrap inside a hyphenated word.
            replace(r"(?<=\p{L}-)\n[ \t]*(?=\p{L})", ""),
            replace(r"[\s\x1c-\x1f]{2,}|[\s\x1c-\x1f&&[^ ]]", " "),
            normalizers.Strip(),
        ]
    )


class RobertaMoDTokenizer(PreTrainedTokenizerFast):
    @classmethod
    def from_tokenizer(cls, base: PreTrainedTokenizerFast, max_tokens: int = 512) -> Self:
        """The base model's vocabulary, with the normaliser in front."""
        backend = copy.deepcopy(base.backend_tokenizer)
        own = [] if backend.normalizer is None else [backend.normalizer]
        backend.normalizer = normalizers.Sequence([build_normalizer(), *own]) if own else build_normalizer()
        return cls(
            tokenizer_object=backend,
            model_max_length=max_tokens,
            model_input_names=["input_ids", "attention_mask"],
            # A "<pad>" or "</s>" that someone typed is text.
            split_special_tokens=True,
            **base.special_tokens_map,
        )

    def __call__(self, *args: Any, **kwargs: Any) -> BatchEncoding:
        # Tensors are bound for the model, which has a longest input. This is how `pipeline` comes to truncate.
        if kwargs.get("return_tensors") is not None:
            kwargs.setdefault("truncation", True)
        return super().__call__(*args, **kwargs)


RobertaMoDTokenizer.register_for_auto_class()
