"""Text into token ids, for training and detection alike."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer
from transformers import PreTrainedTokenizerFast

# Python strings can hold halves of surrogate pairs, which the tokenizer refuses.
_SURROGATE = re.compile("[\ud800-\udfff]")


class TextEncoder:
    """A private copy of a tokenizer that never truncates and is never reconfigured, so threads can share it."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast, max_tokens: int) -> None:
        self._backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True
        self._start, self._end, self._pad = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id
        self.window = self.text_tokens(max_tokens)

    @staticmethod
    def text_tokens(max_tokens: int) -> int:
        """How many of an input's tokens are the text's: the marks at its start and end take two."""
        return max_tokens - 2

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """All tokens of each text, with offsets into the text as given."""
        encodings: list[Encoding] = self._backend.encode_batch(
            [_SURROGATE.sub("\ufffd", text) for text in texts], add_special_tokens=False
        )
        return encodings

    def decode(self, sequences: Sequence[Sequence[int]]) -> list[str]:
        """The normalised text that each sequence stands for."""
        return list(self._backend.decode_batch(sequences))

    def normalize(self, text: str) -> str:
        text = _SURROGATE.sub("\ufffd", text)
        return text if self._backend.normalizer is None else str(self._backend.normalizer.normalize_str(text))

    def inputs(self, sequences: Sequence[Sequence[int]]) -> dict[str, NDArray[np.int64]]:
        """A model's inputs: each sequence between its marks, padded to the longest."""
        lengths = np.array([len(sequence) + 2 for sequence in sequences])
        ids = np.full((len(sequences), lengths.max()), self._pad, dtype=np.int64)
        for row, sequence in enumerate(sequences):
            ids[row, : lengths[row]] = [self._start, *sequence, self._end]
        return {"input_ids": ids, "attention_mask": (np.arange(ids.shape[1]) < lengths[:, None]).astype(np.int64)}
