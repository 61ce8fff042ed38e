"""The word vectors of a model that is saved from a run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from embeddings.encoder.initialisers import Weights


@dataclass(frozen=True)
class RunVectors:
    """The exact vectors that a run gave its own words, which it may have tuned.

    A saved model reads any other word through a larger table, which it keeps in half precision.
    """

    words: list[str]
    matrix: np.ndarray

    @classmethod
    def select(cls, words: Sequence[str], matrix: np.ndarray, chosen: np.ndarray) -> "RunVectors":
        """Keep the words, and the rows of `matrix`, where `chosen` is true."""
        return cls(list(compress(words, chosen)), matrix[chosen].astype(np.float32))

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def write_into(self, matrix: np.ndarray, words: Sequence[str]) -> None:
        """`matrix` has a row for each of `words`. Replace the rows of those that the run had."""
        for place, word in enumerate(words):
            if word in self.rows:
                matrix[place] = self.matrix[self.rows[word]]

    def to_tensors(self) -> Weights:
        # As JSON, because a corpus that comes tokenised may have a line break in a token.
        words = np.frombuffer(json.dumps(self.words).encode(), np.uint8)
        return {"run_vectors.words": words, "run_vectors.matrix": self.matrix}

    @classmethod
    def from_tensors(cls, tensors: Weights) -> "RunVectors":
        return cls(
            json.loads(tensors["run_vectors.words"].tobytes()), tensors["run_vectors.matrix"]
        )
