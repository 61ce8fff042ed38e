"""Texts as the members of a classifier read them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from embeddings.vectors.bundled import is_word
from embeddings.vectors.table import MISSING, WordVectors
from embeddings.vectors.vocabulary import Sentence
from issue_framing.classifier.recipe import Tokens


class Texts:
    """In double precision, so that not even rounding ties a prediction to its neighbours."""

    def __init__(self, tokens: Sequence[Tokens], vectors: WordVectors) -> None:
        self.tokens, self.vectors = tokens, vectors

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def _rows(self) -> dict[str, int]:
        distinct = list(dict.fromkeys(chain(*self.tokens)))
        rows = zip(distinct, self.vectors.rows(distinct).tolist(), strict=True)
        return {token: row for token, row in rows if row != MISSING}

    @cached_property
    def ids(self) -> dict[str, int]:
        """Of the tokens that have a vector; two that share one share their id."""
        places: dict[int, int] = {}
        return {token: places.setdefault(row, len(places)) for token, row in self._rows.items()}

    @cached_property
    def matrix(self) -> np.ndarray:
        rows = list(dict.fromkeys(self._rows.values()))
        return self.vectors.take(np.array(rows, int)).astype(float)

    @cached_property
    def sentences(self) -> list[Sentence]:
        ids = self.ids
        return [tuple([ids[token] for token in text if token in ids]) for text in self.tokens]

    @cached_property
    def counts(self) -> sparse.csr_array:
        """How often each text has each row of `matrix`."""
        return count_matrix(self.sentences, len(self.matrix))

    def mean_vector(self) -> np.ndarray:
        totals = self.counts.sum(axis=0)
        return totals @ self.matrix / max(totals.sum(), 1)

    def centre(self) -> np.ndarray:
        """The point from which to measure `summaries`."""
        return self.mean_vector()

    def summaries(self, centre: np.ndarray) -> np.ndarray:
        """A vector for each text as a whole."""
        return unit_rows(self.counts @ (self.matrix - centre))

    def sequences(self) -> tuple[np.ndarray, list[Sentence]]:
        """What the network reads: a matrix, and each text as a sequence of its rows."""
        return self.matrix, self.sentences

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
