"""The prompts, which are data: ours, and over them the user's."""

import string
from pathlib import Path

from ..data.texts import decode, parse_yaml
from ..errors import InputError, suggest

DEFAULT_PROMPTS = Path(__file__).with_name("prompts.yaml")

# The first is required. A generated text may not see the article, nor the way back the original.
_FIELDS = {
    "generate": ("title", "sentences", "words"),
    "generate_untitled": ("opening", "sentences", "words"),
    "paraphrase": ("text", "sentences", "words"),
    "translate": ("text", "source", "target"),
}


def load_prompts(own: Path | None = None) -> dict[str, str]:
    prompts: dict[str, str] = {}
    for path in filter(None, (DEFAULT_PROMPTS, own)):
        content = parse_yaml(decode(path.read_bytes(), str(path)), str(path))
        if not isinstance(content, dict):
            raise InputError(f"{path} must hold lines of the form 'name: prompt', as {DEFAULT_PROMPTS} does.")
        for name, prompt in content.items():
            _check(f"The prompt {name} of {path}", str(name), prompt)
        prompts |= content
    return prompts


def _check(place: str, name: str, prompt: object) -> None:
    if name not in _FIELDS:
        raise InputError(f"{place} is none of {', '.join(_FIELDS)}.{suggest(name, _FIELDS)}")
    required, *optional = _FIELDS[name]
    try:
        parts = list(string.Formatter().parse(prompt if isinstance(prompt, str) else ""))
    except ValueError as error:
        raise InputError(f"{place} has a stray brace. Write a brace itself twice.") from error
    used = {f"{field}{spec or ''}" for _, field, spec, _ in parts if field is not None}
    if required not in used or not used <= {required, *optional}:
        raise InputError(f"{place} must be a text with {{{required}}}, and may have only {{{'}, {'.join(optional)}}}.")
