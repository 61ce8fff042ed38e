"""Negation in warrants, and the training set that the paper unbalances with it."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from arct_dynet.data.items import Item
from embeddings.tokens import tokenize

PARSER = "en_core_web_sm"
NEGATION_WORDS = frozenset({"not", "n't", "n’t", "nt", "never"})


def has_parser() -> bool:
    return find_spec(PARSER) is not None


def detector_name() -> str:
    if has_parser():
        return f"spaCy's parser ({PARSER})"
    return "a word list (not, n't, nt, never)"


@cache
def _parser() -> Any:
    import spacy

    return spacy.load(PARSER, exclude=["ner", "lemmatizer"])


def negations(items: Sequence[Item]) -> np.ndarray:
    """For each item, whether its first and its second warrant is negated."""
    warrants = [warrant for item in items for warrant in item.warrants]
    if has_parser():
        parsed = _parser().pipe(warrants)
        negated = [any(token.dep_ == "neg" for token in warrant) for warrant in parsed]
    else:
        negated = [not NEGATION_WORDS.isdisjoint(tokenize(each.lower())) for each in warrants]
    return np.array(negated).reshape(-1, 2)


def correct_is_negated(items: Sequence[Item]) -> np.ndarray:
    return negations(items)[np.arange(len(items)), [item.label for item in items]]


def unbalance(items: Sequence[Item]) -> list[Item]:
    """Move every negated correct warrant to position 1, and as many others to position 0."""
    negated, labels = correct_is_negated(items), np.array([item.label for item in items])
    forth = np.flatnonzero(negated & (labels == 0))
    candidates = np.flatnonzero(~negated & (labels == 1))
    back = np.random.default_rng(0).permutation(candidates)[: len(forth)]
    chosen = {*forth, *back}
    return [item.swapped() if number in chosen else item for number, item in enumerate(items)]
