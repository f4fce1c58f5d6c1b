"""Models that run here, through transformers, a batch at a time."""

import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from ..data.sentences import split_sentences
from ..errors import InputError
from ..runtimes.hardware import best_device
from .requests import Keep, Reply, Request, Sampling

_DEFAULT_TEMPERATURE = 0.7
_BATCHES_SORTED_TOGETHER = 8
_NLLB_CODES = {"en": "eng_Latn", "zh": "zho_Hans", "es": "spa_Latn", "ru": "rus_Cyrl", "fr": "fra_Latn"}


def _load(kind: Any, name: str) -> tuple[Any, Any]:
    device = best_device()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = kind.from_pretrained(
            name, trust_remote_code=False, dtype="auto" if device.type == "cuda" else "float32"
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} did not load as a local model. If a server has it, add --server URL. {error}"
        ) from error
    return model.to(device), tokenizer


def _batches(requests: Iterable[Request], size: int) -> Iterator[list[Request]]:
    """Of like length, since a batch runs until its longest reply ends."""
    requests = iter(requests)
    while pool := sorted(itertools.islice(requests, size * _BATCHES_SORTED_TOGETHER), key=lambda r: r.token_limit):
        yield from (pool[start : start + size] for start in range(0, len(pool), size))


def _replies(model: Any, tokenizer: Any, rows: torch.Tensor) -> list[Reply]:
    ends = torch.tensor(model.generation_config.eos_token_id or tokenizer.eos_token_id, device=rows.device)
    texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
    return [
        Reply(text, "stop" if torch.isin(row, ends).any() else "cut_off") for text, row in zip(texts, rows, strict=True)
    ]


class ChatBackend:
    def __init__(self, name: str, sampling: Sampling) -> None:
        self.sampling = sampling
        self.model, self.tokenizer = _load(AutoModelForCausalLM, name)
        if not self.tokenizer.chat_template:
            raise InputError(f"{name} has no chat template. Give an instruction-tuned model.")
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def complete(self, requests: Iterable[Request], keep: Keep) -> None:
        for batch in _batches(requests, self.sampling.batch_size):
            for request, reply in zip(batch, self._generate(batch), strict=True):
                keep(request, reply)

    def _generate(self, batch: list[Request]) -> list[Reply]:
        chats = [[{"role": "user", "content": request.prompt}] for request in batch]
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        ).to(self.model.device)
        length = inputs["input_ids"].shape[1]
        limit = self.sampling.max_new_tokens or max(request.token_limit for request in batch)
        room = getattr(self.model.config, "max_position_embeddings", length + limit) - length
        if room < 1:
            too_long = Reply(f"The prompt's {length} tokens fill the model's context. Lower --max-words.", "failed")
            return [too_long] if len(batch) == 1 else [self._generate([request])[0] for request in batch]
        temperature = _DEFAULT_TEMPERATURE if self.sampling.temperature is None else self.sampling.temperature
        options = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        torch.manual_seed(zlib.crc32(f"{self.sampling.seed} {batch[0].key}".encode()))
        rows = self.model.generate(
            **inputs, **options, max_new_tokens=min(limit, room), pad_token_id=self.tokenizer.pad_token_id
        )
        return _replies(self.model, self.tokenizer, rows[:, length:])


class TranslationBackend:
    """One multilingual model such as M2M100 or NLLB or, with {source} and {target} in its name, one for each pair.

    They are trained on sentences and drop parts of anything longer, so each sentence goes alone.
    """

    def __init__(self, name: str, sampling: Sampling) -> None:
        self.name, self.sampling = name, sampling
        self._loaded: dict[str, tuple[Any, Any]] = {}

    def complete(self, requests: Iterable[Request], keep: Keep) -> None:
        for request in requests:
            paragraphs = [[own.strip() for own in split_sentences(part)] for part in request.prompt.split("\n\n")]
            assert request.languages is not None
            replies = list(self._translate([*itertools.chain(*paragraphs)], *request.languages))
            texts = (reply.text for reply in replies)
            text = "\n\n".join(" ".join(itertools.islice(texts, len(sentences))) for sentences in paragraphs)
            keep(request, Reply(text, "stop" if all(reply.finish == "stop" for reply in replies) else "cut_off"))

    def _translate(self, sentences: list[str], source: str, target: str) -> Iterator[Reply]:
        name = self.name.replace("{source}", source).replace("{target}", target)
        if name not in self._loaded:
            self._loaded[name] = _load(AutoModelForSeq2SeqLM, name)
        (model, tokenizer), options = self._loaded[name], {}
        if name == self.name:
            options["forced_bos_token_id"] = _choose_languages(name, tokenizer, source, target)
        longest = getattr(model.config, "max_position_embeddings", 512)
        for start in range(0, len(sentences), self.sampling.batch_size):
            inputs = tokenizer(sentences[start : start + self.sampling.batch_size], padding=True, return_tensors="pt")
            if (length := inputs["input_ids"].shape[1]) >= longest:
                yield from [Reply("", "cut_off")] * len(inputs["input_ids"])
                continue
            limit = min(self.sampling.max_new_tokens or 3 * length + 16, longest - 1)
            # Forced at the limit, an end mark would hide that the sentence was cut off.
            rows = model.generate(**inputs.to(model.device), **options, max_new_tokens=limit, forced_eos_token_id=None)
            # Past the start mark and any language's tag, which not every tokenizer counts as special.
            yield from _replies(model, tokenizer, rows[:, 1 + len(options) :])


def _choose_languages(name: str, tokenizer: Any, source: str, target: str) -> int:
    """Sets the tokenizer's source language, and returns the token that starts the target's."""
    if hasattr(tokenizer, "get_lang_id"):
        tokenizer.src_lang = source
        return int(tokenizer.get_lang_id(target))
    if (token := tokenizer.convert_tokens_to_ids(_NLLB_CODES[target])) in (None, tokenizer.unk_token_id):
        raise InputError(
            f"{name} is not a multilingual translation model. Name one for each pair with {{source}} and {{target}}, "
            "as in Helsinki-NLP/opus-mt-{source}-{target}."
        )
    tokenizer.src_lang = _NLLB_CODES[source]
    return int(token)
