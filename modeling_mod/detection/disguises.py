"""Telling the user what the normaliser took out, since it may have been put there to evade a detector."""

from tokenizers import Regex, normalizers

from ..tokenization_roberta_mod import INVISIBLE, disguised, look_alikes

_KINDS = {
    "invisible character{s} ignored": normalizers.Replace(Regex(INVISIBLE), ""),
    "look-alike letter{s} of another script read as Latin": normalizers.Replace(
        Regex(disguised("".join(look_alikes().values()))), ""
    ),
}


def disguise_notes(text: str) -> list[str]:
    notes: list[str] = []
    if text.isascii():
        return notes
    text = text.encode(errors="replace").decode()
    for description, remover in _KINDS.items():
        rest = remover.normalize_str(text)
        if count := len(text) - len(rest):
            notes.append(f"{count} {description.format(s='s' * (count > 1))}")
        text = rest
    return notes
