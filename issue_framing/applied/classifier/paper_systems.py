"""The paper's trained systems in NumPy: the LSTM, the random forest and the majority frame.

Each gives the labels' probabilities for sentences that come as lists of tokens, and says which
words it knows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from embeddings.encoder.initialisers import Weights, under_prefix
from embeddings.vectors.run_vectors import RunVectors
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Vocabulary
from experiment_kit.errors import InputError
from experiment_kit.user_files.predictions import to_probabilities
from issue_framing.applied.classifier.texts import Tokens
from issue_framing.baselines import tf_idf

sigmoid = partial(to_probabilities, multi_label=True)


@dataclass(frozen=True)
class SavedLstm:
    """The LSTM with the main task's output layer. The other tasks only served its training."""

    weights: Weights
    vectors: WordVectors
    run_vectors: RunVectors
    fold_case: bool

    def known(self, words: list[str]) -> set[str]:
        return set(compress(words, np.count_nonzero(self._matrix(words), axis=1)))

    def probabilities(self, sentences: Sequence[Tokens]) -> np.ndarray:
        hidden = self.encode(sentences)
        return to_probabilities(
            hidden @ self.weights["output.weight"].T + self.weights["output.bias"]
        )

    def _matrix(self, words: list[str]) -> np.ndarray:
        """As in a run, a word that has no vector gets zeros."""
        matrix = self.vectors.take(self.vectors.rows(words))
        if not self.fold_case:
            matrix[[word != word.lower() for word in words]] = 0
        self.run_vectors.write_into(matrix, words)
        return matrix

    def encode(self, sentences: Sequence[Tokens]) -> np.ndarray:
        """The top layer's last hidden state, as `LstmEncoder` computes it, or zeros if empty."""
        vocabulary = Vocabulary()
        numbered = list(map(vocabulary.add, sentences))
        # In double precision, so that not even rounding ties a prediction to its neighbours.
        matrix = self._matrix(vocabulary.words).astype(float)
        layers = sum(name.endswith(".hidden") for name in self.weights)
        size = self.weights["lstm.0.hidden"].shape[1]
        hidden, cell = np.zeros((2, layers, len(sentences), size))
        for tokens in map(np.array, zip_longest(*numbered, fillvalue=-1)):
            inputs = matrix[tokens[tokens >= 0]]
            for depth in range(layers):
                layer, at = under_prefix(f"lstm.{depth}.", self.weights), (depth, tokens >= 0)
                gates = inputs @ layer["input"].T + hidden[at] @ layer["hidden"].T + layer["bias"]
                input_gate, forget_gate, output_gate, candidate = np.split(gates, 4, axis=1)
                cell[at] *= sigmoid(forget_gate + 1)  # DyNet adds the 1
                cell[at] += sigmoid(input_gate) * np.tanh(candidate)
                hidden[at] = inputs = sigmoid(output_gate) * np.tanh(cell[at])
        return hidden[-1]


@dataclass(frozen=True)
class SavedForest:
    """The arrays are those of `baselines.Forest.weights`."""

    weights: Weights
    whole_words: bool = False

    @cached_property
    def _tf_idf(self) -> Any:
        counter = tf_idf(
            self.whole_words, vocabulary=self.weights["terms"].tobytes().decode().split("\n")
        )
        counter.idf_ = self.weights["idf"]
        return counter

    def known(self, words: list[str]) -> set[str]:
        return set(compress(words, self._tf_idf.transform([*words, ""]).getnnz(axis=1)))

    def probabilities(self, sentences: Sequence[Tokens]) -> np.ndarray:
        """The mean over the trees of the leaf that a sentence reaches in each."""
        # scikit-learn's trees compare in single precision.
        features = self._tf_idf.transform(map(" ".join, sentences)).astype(np.float32)
        children, sizes, count = (
            self.weights["children"],
            self.weights["tree_sizes"],
            len(sentences),
        )
        # There is a node for each tree and sentence, and all go down one level at a time.
        roots, is_inner = np.repeat(np.cumsum(sizes) - sizes, count), children[:, 0] >= 0
        nodes = roots.copy()
        while len(moving := np.flatnonzero(is_inner[nodes])):
            at = nodes[moving]
            values = np.ravel(features[moving % count, self.weights["features"][at]])
            goes_right = values > self.weights["thresholds"][at]
            nodes[moving] = roots[moving] + children[at, goes_right.astype(int)]
            if (nodes[moving] <= at).any():
                raise InputError("the model is damaged, as one of its trees has a loop")
        leaves = (np.cumsum(~is_inner) - 1)[nodes].reshape(-1, count)
        return sum((self.weights["leaves"][each] for each in leaves), np.zeros(1)) / len(sizes)


@dataclass(frozen=True)
class SavedMajority:
    weights: Weights

    known = set  # all words

    def probabilities(self, sentences: Sequence[Tokens]) -> np.ndarray:
        return np.tile(self.weights["guess"], (len(sentences), 1))
