"""RoBERTa's tokenizer behind a normaliser. This file travels with a checkpoint."""

import copy
import unicodedata
from typing import Any, Self

from tokenizers import Regex, normalizers
from transformers import BatchEncoding, PreTrainedTokenizerFast

# Format characters (zero-width, soft hyphen, direction marks, tags), variation selectors, fillers, control codes.
INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]"

# The Cyrillic and Greek letters that common fonts draw like a Latin one, by their Unicode names.
_CYRILLIC = {
    "A": "Aa", "VE": "B", "ES": "Cc", "KOMI DE": "d", "IE": "Ee", "EN": "H", "SHHA": "h",
    "BYELORUSSIAN-UKRAINIAN I": "Ii", "JE": "Jj", "KA": "K", "EM": "M", "O": "Oo", "ER": "Pp", "QA": "Qq",
    "DZE": "Ss", "TE": "T", "WE": "Ww", "HA": "Xx", "U": "y", "STRAIGHT U": "Y",
}  # fmt: skip
_GREEK = {
    "ALPHA": "A", "BETA": "B", "EPSILON": "E", "ETA": "H", "IOTA": "I", "KAPPA": "K", "MU": "M", "NU": "N",
    "OMICRON": "Oo", "RHO": "P", "TAU": "T", "CHI": "X", "UPSILON": "Y", "ZETA": "Z",
}  # fmt: skip


def look_alikes() -> dict[str, str]:
    """For a Latin letter, the letters of other scripts that pass for it."""
    table: dict[str, str] = {}
    for script, letters in (("CYRILLIC", _CYRILLIC), ("GREEK", _GREEK)):
        for name, twins in letters.items():
            for latin in twins:
                case = "CAPITAL" if latin.isupper() else "SMALL"
                table[latin] = table.get(latin, "") + unicodedata.lookup(f"{script} {case} LETTER {name}")
    return table


def disguised(letters: str) -> str:
    """A pattern for those look-alikes where they stand near Latin letters, in a word that is not really foreign."""
    twins = "".join(look_alikes().values())
    foreign = rf"[\p{{Cyrillic}}\p{{Greek}}&&[^{twins}]]"
    between = rf"[\P{{L}}{twins}]{{0,30}}"
    return (
        rf"[{letters}](?![{twins}]{{0,30}}{foreign})(?<!{foreign}[{twins}]{{1,30}})"
        rf"(?:(?={between}[A-Za-z])|(?<=[A-Za-z]{between}))"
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
            replace(r"[\u201c-\u201f\u00ab\u00bb]|``|''", '"'),
            replace(r"[\u2010\u2011\u2212]", "-"),
            *(replace(disguised(letters), latin) for latin, letters in look_alikes().items()),
            # Markdown: heading marks, then emphasis and code marks.
            replace(r"^[ \t]{0,3}#{1,6}(?=[ \t])", ""),
            replace(r"[*`]+|(?<![\p{Alnum}_])_++|(?<!_)_++(?!\p{Alnum})", ""),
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
