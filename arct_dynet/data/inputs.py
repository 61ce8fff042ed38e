"""Items as token ids: all that a run needs, with no file left to read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from arct_dynet.data.items import Item
from embeddings.encoder.initialisers import Weights
from embeddings.tokens import tokenize
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import (
    END,
    START,
    Boundaries,
    Sentence,
    Vocabulary,
    vectors_or_random,
)


class EncodedItem(NamedTuple):
    claim: Sentence
    reason: Sentence
    warrant0: Sentence
    warrant1: Sentence
    label: int


@dataclass(frozen=True)
class Inputs:
    matrix: np.ndarray
    splits: dict[str, list[EncodedItem]]
    coverage: str
    encoder: Weights | None = None  # to transfer
    words: Sequence[str] = ()  # one for each row of `matrix`


def encode(
    splits: Mapping[str, Sequence[Item]],
    vectors: WordVectors,
    boundaries: Boundaries | None = None,
    split_text: Callable[[str], list[str]] = tokenize,
) -> Inputs:
    vocabulary, tokens = Vocabulary(), cache(split_text)
    start, end = ([x] if boundaries is None or x in boundaries else [] for x in (START, END))

    def encoded(item: Item) -> EncodedItem:
        wrapped = ([*start, *tokens(text), *end] or [END] for text in item.texts)
        claim, reason, first, second = map(vocabulary.add, wrapped)
        return EncodedItem(claim, reason, first, second, item.label)

    items = {split: list(map(encoded, each)) for split, each in splits.items()}
    matrix = vectors_or_random(vocabulary.words, vectors, boundaries)
    return Inputs(matrix, items, vocabulary.coverage(vectors), words=vocabulary.words)


def batches(items: Sequence[EncodedItem], size: int) -> list[Sequence[EncodedItem]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
