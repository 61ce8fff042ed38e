"""Texts as the members of a classifier read them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from embeddings.vectors.bundled import is_word
from embeddings.vectors.table import MISSING, WordVectors
from embeddings.vectors.vocabulary import Sentence
from issue_framing.classifier.recipe import Tokens


class Texts:
    """In double precision, so that not even rounding ties a prediction to its neighbours."""

    def __init__(self, tokens: Sequence[Tokens], vectors: WordVectors) -> None:
        self.tokens = tokens
        distinct = list(dict.fromkeys(token for text in tokens for token in text))
        places: dict[int, int] = {}
        self.ids = {  # of the tokens that have a vector; two that share one share their id
            token: places.setdefault(row, len(places))
            for token, row in zip(distinct, vectors.rows(distinct).tolist(), strict=True)
            if row != MISSING
        }
        self.matrix = vectors.take(np.array(list(places), int)).astype(float)
        self.sentences: list[Sentence] = [
            tuple([self.ids[token] for token in text if token in self.ids]) for text in tokens
        ]

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """How often each text has each row of `matrix`."""
        return count_matrix(self.sentences, len(self.matrix))

    def mean_vector(self) -> np.ndarray:
        totals = self.counts.sum(axis=0)
        return totals @ self.matrix / max(totals.sum(), 1)

    def has_known_word(self) -> np.ndarray:
        known = {token for token in self.ids if is_word(token)}
        return np.array([not known.isdisjoint(text) for text in self.tokens], bool)


def count_matrix(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    columns = np.array([column for row in rows for column in row], np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    counts = sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), width))
    counts.sum_duplicates()
    return counts


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
