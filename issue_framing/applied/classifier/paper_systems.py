"""The paper's trained systems in NumPy: the LSTM, the random forest and the majority frame.

Each gives the labels' probabilities for sentences that come as lists of tokens, and says which
words it knows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from embeddings.encoder.initialisers import Weights
from embeddings.encoder.packing import pack
from embeddings.vectors.run_vectors import RunVectors
from embeddings.vectors.table import WordVectors
from embeddings.vectors.vocabulary import Sentence, Vocabulary

Tokens = Sequence[str]


@dataclass(frozen=True)
class SavedLstm:
    """The LSTM with the main task's output layer. The other tasks only served its training."""

    weights: Weights
    vectors: WordVectors
    run_vectors: RunVectors
    fold_case: bool

    def known(self, words: list[str]) -> np.ndarray:
        return np.count_nonzero(self._matrix(words), axis=1) > 0

    def probabilities(self, sentences: Sequence[Tokens]) -> np.ndarray:
        vocabulary = Vocabulary()
        numbered = [vocabulary.add(tokens) for tokens in sentences]
        # In double precision, so that not even rounding ties a prediction to its neighbours.
        hidden = self._encode(self._matrix(vocabulary.words).astype(float), numbered)
        return softmax(hidden @ self.weights["output.weight"].T + self.weights["output.bias"], 1)

    def _matrix(self, words: list[str]) -> np.ndarray:
        """As in a run, a word that has no vector gets zeros."""
        matrix = self.vectors.take(self.vectors.rows(words))
        if not self.fold_case:
            matrix[[word != word.lower() for word in words]] = 0
        self.run_vectors.write_into(matrix, words)
        return matrix

    def _encode(self, matrix: np.ndarray, sentences: Sequence[Sentence]) -> np.ndarray:
        """The top layer's last hidden state, as `LstmEncoder` computes it in packed mode."""
        steps, tokens, order = pack(sentences)
        layers = sum(name.endswith(".hidden") for name in self.weights)
        zeros = np.zeros((1, self.weights["lstm.0.hidden"].shape[1]))
        hidden, cell, ended = [zeros] * layers, [zeros] * layers, []
        projected = self._project(0, matrix[tokens])
        for step in steps:
            for depth in range(layers):
                gates = self._project(depth, hidden[depth - 1]) if depth else projected[step.tokens]
                gates += hidden[depth][step.parents] @ self.weights[f"lstm.{depth}.hidden"].T
                input_gate, forget_gate, output_gate, candidate = np.split(gates, 4, axis=1)
                remembered = expit(forget_gate + 1) * cell[depth][step.parents]  # DyNet adds the 1
                cell[depth] = remembered + expit(input_gate) * np.tanh(candidate)
                hidden[depth] = expit(output_gate) * np.tanh(cell[depth])
            ended.append(hidden[-1][step.ending])
        return np.concatenate(ended)[order]

    def _project(self, depth: int, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights[f"lstm.{depth}.input"].T + self.weights[f"lstm.{depth}.bias"]


@dataclass(frozen=True)
class SavedForest:
    """The arrays are those of `baselines.Forest.weights`."""

    weights: Weights

    def __post_init__(self) -> None:
        children, sizes = self.weights["children"], self.weights["tree_sizes"]
        numbers = np.concatenate([np.arange(size) for size in sizes])
        is_inner = children[:, 0] >= 0
        if (children[is_inner].min(axis=1) <= numbers[is_inner]).any():
            raise ValueError("a tree has a loop")

    @cached_property
    def _tf_idf(self) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer

        tf_idf = TfidfVectorizer(vocabulary=self.weights["terms"].tobytes().decode().split("\n"))
        tf_idf.idf_ = self.weights["idf"]
        return tf_idf

    def known(self, words: list[str]) -> np.ndarray:
        return self._tf_idf.transform(words).getnnz(axis=1) > 0

    def probabilities(self, sentences: Sequence[Tokens]) -> np.ndarray:
        """The mean over the trees of the leaf that a sentence reaches in each."""
        texts = [" ".join(tokens) for tokens in sentences]
        # scikit-learn's trees compare in single precision.
        features = sparse.csr_array(self._tf_idf.transform(texts), dtype=np.float32)
        leaf_of_node = np.cumsum(self.weights["children"][:, 0] < 0) - 1
        reached = self._descend(features)
        by_tree = (self.weights["leaves"][leaf_of_node[nodes]] for nodes in reached)
        return sum(by_tree, np.zeros(1)) / len(reached)

    def _descend(self, features: sparse.csr_array) -> np.ndarray:
        """The leaf's node for each tree and sentence. All of them go down one level at a time."""
        children, sizes = self.weights["children"], self.weights["tree_sizes"]
        count = features.shape[0]
        roots = np.repeat(np.cumsum(sizes) - sizes, count)
        nodes = roots.copy()
        moving = np.flatnonzero(children[nodes, 0] >= 0)
        while len(moving):
            at = nodes[moving]
            values = features[moving % count, self.weights["features"][at]]
            goes_right = values > self.weights["thresholds"][at]
            nodes[moving] = roots[moving] + children[at, goes_right.astype(int)]
            moving = moving[children[nodes[moving], 0] >= 0]
        return nodes.reshape(len(sizes), count)


@dataclass(frozen=True)
class SavedMajority:
    weights: Weights

    def known(self, words: list[str]) -> np.ndarray:
        return np.ones(len(words), bool)

    def probabilities(self, sentences: Sequence[Tokens]) -> np.ndarray:
        return np.tile(self.weights["guess"], (len(sentences), 1))
