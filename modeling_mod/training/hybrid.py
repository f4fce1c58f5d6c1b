"""Fitting the hybrid: its linear members on the training rows, then the stack on rows that no member has seen."""

import dataclasses
import logging

import numpy as np
from transformers import PreTrainedTokenizerFast

from ..data.corpus import Corpus
from ..errors import InputError
from ..evaluation.metrics import equal_class_weights
from ..hybrid.features import Features
from ..hybrid.model import STACK, Hybrid
from ..hybrid.regression import Regression
from ..hybrid.scorer import HybridScorer
from ..modeling_roberta_mod import RobertaMoDForSequenceClassification
from ..runtimes.encoding import TextEncoder
from .dataset import TrainingData
from .settings import Settings
from .temperature import row_weights

logger = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 2048


def fit_hybrid(
    settings: Settings,
    data: TrainingData,
    roberta: RobertaMoDForSequenceClassification | None,
    tokenizer: PreTrainedTokenizerFast,
) -> Hybrid:
    max_tokens = tokenizer.model_max_length if roberta is None else roberta.config.max_tokens
    encoder = TextEncoder(tokenizer, min(max_tokens, settings.max_tokens))

    def first_windows(corpus: Corpus) -> list[list[int]]:
        parts = (corpus.texts[start : start + _TEXTS_AT_ONCE] for start in range(0, len(corpus), _TEXTS_AT_ONCE))
        return [encoding.ids[: encoder.window] for part in parts for encoding in encoder.encode(part.tolist())]

    texts, labels = encoder.decode(first_windows(data.train)), data.train.labels
    weights = equal_class_weights(labels, data.weights)
    features, regressions = [], {}
    for kind in settings.linear_members:
        logger.info("Fitting the %s member.", kind)
        features.append(Features.fit(kind, texts))
        regressions[kind] = Regression.fit(features[-1](texts), labels, weights, standardize=kind != "tfidf")
    hybrid = Hybrid(settings.labels, max_tokens, features, regressions, roberta)
    if roberta is None and len(features) == 1:
        return hybrid

    labels = data.validation.labels
    if len(np.unique(labels)) < len(settings.labels):
        raise InputError("The hybrid's last step is fitted on the validation rows, so they need every class.")
    logger.info("Fitting the stack on %d validation rows.", len(labels))
    members = HybridScorer(hybrid, tokenizer).score_members(first_windows(data.validation))
    stack = Regression.fit(members.probabilities, labels, row_weights(labels, settings), standardize=False)
    return dataclasses.replace(hybrid, regressions=regressions | {STACK: stack})
